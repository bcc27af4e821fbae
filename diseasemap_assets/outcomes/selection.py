"""Matches the disease lists with the recorded codes."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl

from diseasemap_assets.declarations.columns import SEXES
from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.queries import Database
from diseasemap_assets.sources.files.spellings import bare_name

from .disease import Disease
from .lists import DiseaseLists
from .prevalence import first_records
from .vocabularies.vocabulary import Vocabulary

ONE_SEX_SHARE, ONE_SEX_PEOPLE = 0.99, 100
NOT_COMPARABLE = "The release's edition of ICD-10 has none of its codes, so its cases cannot be counted."


class Matches:
    """The lists as they apply to one release's diagnoses."""

    def __init__(self, lists: DiseaseLists, diagnoses: pl.DataFrame, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        can_match = pl.col("origin").is_in(["diagnosis", "crosswalk"])
        recorded = diagnoses.select(pl.col("code").filter(can_match).unique())["code"]
        spellings = {bare_name(code): code for code in recorded}
        self.lists = {name: [vocabulary.as_recorded(each, spellings) for each in lists[name]] for name in lists}
        # Of two entries with one name, an excluded one gives way, and otherwise the first list's stands.
        entries = sorted((each for diseases in self.lists.values() for each in diseases), key=lambda d: d.is_excluded)
        definitions = {disease.name: disease for disease in reversed(entries)}
        self.fitted = {name: disease for name, disease in definitions.items() if not disease.is_excluded}
        self.listed = listed_codes({name: disease.codes for name, disease in definitions.items()})
        self.codes = matching_codes(self.listed, recorded, vocabulary)

    def of_fitted(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.filter(pl.col("disease").is_in(list(self.fitted)))


class Selected(NamedTuple):
    diseases: Rows
    disease_codes: pl.DataFrame
    first_records: pl.DataFrame


def listed_codes(codes: Mapping[str, Iterable[str]]) -> pl.DataFrame:
    pairs = [(disease, code) for disease in codes for code in codes[disease]]
    return pl.DataFrame(pairs, {"disease": pl.String, "code": pl.String}, orient="row")


def matching_codes(listed: pl.DataFrame, recorded: pl.Series, vocabulary: Vocabulary) -> pl.DataFrame:
    """A row for each disease, its listed code, and a recorded code that this matches."""
    database = Database(listed=listed, recorded=recorded.to_frame("code"))
    return database.query("disease_codes", by_prefix=vocabulary.matches_by_prefix)


def select_diseases(
    matches: Matches, members: pl.DataFrame, diagnoses: pl.DataFrame, edition: str, with_history: bool
) -> Selected:
    vocabulary = matches.vocabulary
    disease_codes = matches.of_fitted(matches.codes).select("disease", "code").unique(maintain_order=True)
    if disease_codes.is_empty():
        raise StudyError(
            f"No {vocabulary.noun} in the disease list matches any recorded diagnosis. Compare the list with the "
            f"data's {vocabulary.noun}s."
        )
    firsts = first_records(diagnoses, members, matches.of_fitted(matches.listed), disease_codes, with_history)
    diagnosed = firsts.drop_nulls("age_days")
    tally = diagnosed.group_by("disease", sex=members["sex"].gather(diagnosed["member"])).len()
    n_people = {(disease, sex): n for disease, sex, n in tally.iter_rows()}
    diseases = [
        _describe(disease, {sex: n_people.get((name, sex), 0) for sex in SEXES}, vocabulary, edition)
        for name, disease in matches.fitted.items()
    ]
    return Selected(diseases, disease_codes, firsts)


def _describe(disease: Disease, n_by_sex: dict[str, int], vocabulary: Vocabulary, edition: str) -> Row:
    n_people = sum(n_by_sex.values())
    commoner = max(SEXES, key=n_by_sex.__getitem__)
    is_of_one_sex = n_people >= ONE_SEX_PEOPLE and n_by_sex[commoner] >= ONE_SEX_SHARE * n_people
    sex = commoner if disease.sex == "both" and is_of_one_sex else disease.sex
    return {
        "disease": disease.name,
        "title": disease.title,
        "codes": vocabulary.separator.join(disease.codes),
        "chapter": vocabulary.chapter_of(disease),
        "category": disease.category,
        "sex": sex,
        "n_people": n_people,
        "n_other_sex": 0 if sex == "both" else n_people - n_by_sex[sex],
        "is_comparable": n_people > 0 or not vocabulary.lacks_all(edition, disease.codes),
    }


def codes_of(diseases: pl.DataFrame, vocabulary: Vocabulary) -> dict[str, list[str]]:
    """Each disease's listed codes, from the table `diseases`."""
    return {name: codes.split(vocabulary.separator) for name, codes in diseases.select("disease", "codes").iter_rows()}


def categories_of(diseases: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    """A row for each disease and each category that it has a code in."""
    categories = {name: set(map(vocabulary.category, codes)) for name, codes in codes_of(diseases, vocabulary).items()}
    return listed_codes(categories).rename({"code": "category"})


def not_comparable(diseases: pl.DataFrame) -> set[str]:
    return set(diseases.filter(~pl.col("is_comparable"))["disease"])
