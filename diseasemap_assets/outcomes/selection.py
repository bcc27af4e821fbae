"""The disease lists as they apply to one release."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.declarations.text import all_of, first_few
from diseasemap_assets.plumbing.errors import StudyError

from .disease import CASE, Disease
from .lists.finding import DiseaseLists
from .matching import Matcher
from .records import RecordIndex
from .tables import DISEASE_CODES
from .vocabularies import VOCABULARIES

ONE_SEX_SHARE, ONE_SEX_PEOPLE = 0.99, 100
NOT_COMPARABLE = "The release's edition of ICD-10 has none of its codes, so its cases cannot be counted."
EDITIONS = {"who": "the WHO's ICD-10", "cm": "ICD-10-CM"}


class Selection:
    def __init__(self, lists: DiseaseLists, recorded_codes: pl.DataFrame, concept_names: pl.DataFrame) -> None:
        self.matcher, self._recorded = Matcher(recorded_codes, concept_names), recorded_codes
        as_recorded = {name: list(map(self.matcher.as_recorded, own)) for name, own in lists.by_name.items()}
        self.lists = replace(lists, by_name=as_recorded)
        self.counted = self.lists.counted
        self.roles = {name: self.matcher.roles(disease) for name, disease in self.counted.items()}

    def disease_codes(self) -> pl.DataFrame:
        rows = [(name, role, sorted(ids)) for name, roles in self.roles.items() for role, ids in roles.items() if ids]
        schema = pl.Schema({"disease": pl.String(), "role": pl.String(), "code_id": pl.List(pl.UInt32)})
        return DISEASE_CODES.typed(pl.DataFrame(rows, schema, orient="row").explode("code_id"))

    def diseases(self, members: pl.DataFrame, records: RecordIndex, coding: str, edition: str) -> Rows:
        self._require_edition(edition)
        if not any(roles[CASE] for roles in self.roles.values()):
            noun = VOCABULARIES[coding].noun
            raise StudyError(
                f"No {noun} in the disease list matches any recorded diagnosis. Compare the list with "
                f"the data's {noun}s."
            )
        self._require_self_report_codes()
        is_female = (members["sex"] == "female").to_numpy()
        rows = []
        for name, disease in self.counted.items():
            people = records.people_with(self.roles[name][CASE])
            n_women = int(np.count_nonzero(is_female[people]))
            rows.append(_describe(disease, {"female": n_women, "male": len(people) - n_women}, coding, edition))
        return rows

    def definitions(self) -> Iterator[Row]:
        for name, disease in self.counted.items():
            for position, clause in enumerate(disease.clauses, 1):
                join = VOCABULARIES[clause.vocabulary].separator.join
                yield {
                    "disease": name,
                    "position": position,
                    "vocabulary": clause.vocabulary,
                    "codes": join(clause.codes),
                    "excepted": join(clause.excepted),
                    "sources": " ".join(clause.sources),
                    "role": clause.role,
                }

    def remarks(self) -> Iterator[str]:
        yield from self.lists.remarks
        yield from self._idle_exceptions()
        held = set(self._recorded.filter(pl.col("n_records") > 0, source="gp")["vocabulary"])
        vocabularies = {name: {row.vocabulary for row in each.cases} for name, each in self.counted.items()}
        for own, other in (("read2", "ctv3"), ("ctv3", "read2")):
            names = [name for name, read in vocabularies.items() if own in read and other not in read]
            if names and other in held:
                yield (
                    f"Some GP records are in {VOCABULARIES[other].in_words}, and are missed by "
                    f"{all_of(len(names), 'disease')} with {VOCABULARIES[own].in_words} codes only "
                    f"({first_few(names, 3)}). Add rows in that vocabulary"
                    + (", or set also_ctv3 = true beside codelists." if own == "read2" else ".")
                )

    def _idle_exceptions(self) -> Iterator[str]:
        for name, disease in self.counted.items():
            for row in disease.clauses:
                if row.excepted and not VOCABULARIES[row.vocabulary].has_plain_codes:
                    reached = self.matcher.reached(replace(row, codes=row.excepted, excepted=()))
                    if idle := [code for code in row.excepted if code not in reached]:
                        yield f"No record has {first_few(idle)}, which is under except for {name}."

    def _require_edition(self, edition: str) -> None:
        """A map of phecodes for the other edition would lose cases in silence."""
        code_maps = {row.code_map for disease in self.counted.values() for row in disease.clauses if row.code_map}
        n_records = {
            name: self._recorded.filter(vocabulary=name, source="hospital")["n_records"].sum()
            for name in ("icd9", "icd10")
        }
        is_mostly_icd10 = int(n_records["icd10"]) > int(n_records["icd9"])
        for code_map in code_maps:
            if is_mostly_icd10 and not any(each.edition for each in code_maps):
                raise StudyError(
                    f"{code_map.file} maps only ICD-9, but most of the release is in ICD-10. Name both maps, as in "
                    'phecodes = ["ICD-10 MAP", "ICD-9 MAP"].'
                )
            if code_map.edition not in (None, edition):
                raise StudyError(
                    f"{code_map.file} maps {EDITIONS[code_map.edition or edition]}, but the release is in "
                    f"{EDITIONS[edition]}, so cases would be lost. Use the map for that or, if the release is not in "
                    f'it, set icd10 = "{code_map.edition}" in release.toml.'
                )

    def _require_self_report_codes(self) -> None:
        """An export with labels has the names of illnesses, and any other their numbers."""
        are_numbers = set(self._recorded.filter(vocabulary="self_report")["code"].str.contains(r"^-?\d+$"))
        for name, disease in self.counted.items():
            for row in disease.clauses:
                if (
                    row.vocabulary == "self_report"
                    and are_numbers
                    and are_numbers.isdisjoint(map(str.isdigit, row.codes))
                ):
                    raise StudyError(
                        f"{name} lists self-reports by name, but the release has them by number. List the numbers."
                        if True in are_numbers
                        else f"{name} lists self-reports by number, but the release has them by name. Export raw "
                        "codes, put UK Biobank's coding6.tsv with the release's files, or list the names, joined by |."
                    )


def _describe(disease: Disease, n_by_sex: dict[str, int], coding: str, edition: str) -> Row:
    vocabulary = VOCABULARIES[disease.vocabulary]
    n_people = sum(n_by_sex.values())
    commoner = max(n_by_sex, key=n_by_sex.__getitem__)
    is_of_one_sex = n_people >= ONE_SEX_PEOPLE and n_by_sex[commoner] >= ONE_SEX_SHARE * n_people
    sex = commoner if disease.sex == "both" and is_of_one_sex else disease.sex
    could_be_recorded = any(not VOCABULARIES[row.vocabulary].lacks_all(edition, row.codes) for row in disease.cases)
    return {
        "disease": disease.name,
        "title": disease.title,
        "vocabulary": disease.vocabulary,
        "codes": vocabulary.separator.join(disease.codes),
        "sources": " ".join(disease.case_sources),
        "min_records": disease.min_records,
        "chapter": vocabulary.chapter_of(disease),
        "has_chapter_rule": _has_chapter_rule(disease, coding),
        "category": disease.category,
        "sex": sex,
        "n_people": n_people,
        "n_other_sex": 0 if sex == "both" else n_people - n_by_sex[sex],
        "is_comparable": n_people > 0 or could_be_recorded,
    }


def _has_chapter_rule(disease: Disease, coding: str) -> bool:
    """Whether it is no more than hospital case codes of one chapter, in the release's own coding."""
    for row in disease.clauses:
        own_sources = row.sources if row.names_sources else row.sources[:1]  # without those of death_causes
        if (row.role, row.vocabulary, own_sources) != (CASE, coding, ("hospital",)):
            return False
    return disease.min_records == 1 and VOCABULARIES[coding].are_of_one_chapter(disease.codes)


def codes_of(diseases: pl.DataFrame) -> dict[str, list[str]]:
    """Each disease's listed codes, from the table `diseases`."""
    rows = diseases.select("disease", "vocabulary", "codes").iter_rows()
    return {name: codes.split(VOCABULARIES[vocabulary].separator) for name, vocabulary, codes in rows}


def categories_of(diseases: pl.DataFrame) -> pl.DataFrame:
    """A row for each disease and each category that it has a code in."""
    vocabularies = dict(diseases.select("disease", "vocabulary").iter_rows())
    pairs = {
        (name, f"{vocabularies[name]} {VOCABULARIES[vocabularies[name]].category(code)}")
        for name, codes in codes_of(diseases).items()
        for code in codes
    }
    return pl.DataFrame(sorted(pairs), {"disease": pl.String, "category": pl.String}, orient="row")


def not_comparable(diseases: pl.DataFrame) -> set[str]:
    return set(diseases.filter(~pl.col("is_comparable"))["disease"])
