"""Finds each analysis's disease list, and what records the lists read between them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

import polars as pl

from diseasemap_assets.cohort.plan import Plan
from diseasemap_assets.declarations.list_settings import PublishedLists
from diseasemap_assets.declarations.needs import DiseaseList
from diseasemap_assets.outcomes.disease import CASE, Clause, Disease
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES, coding_of
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.tabular import is_table
from diseasemap_assets.sources.kinds import Kind, Wanted
from diseasemap_assets.sources.manifests import Stamp, stamp_of
from diseasemap_assets.sources.tables.reader import labelled_people
from diseasemap_assets.study.folder import Release, StudyFolder
from diseasemap_assets.study.settings import CohortSettings

from .code_lists import code_list_files, read_code_lists
from .own import MAX_DISEASES, ReadList, listed_by_code, read_list, refuse_too_many
from .phecodes import read_phecodes


@dataclass(frozen=True)
class DiseaseLists:
    by_name: dict[str, list[Disease]]
    remarks: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> list[Disease]:
        return self.by_name[name]

    @property
    def definitions(self) -> dict[str, Disease]:
        """Of two entries with one name, an excluded one gives way, and otherwise the first list's stands."""
        entries = sorted((each for own in self.by_name.values() for each in own), key=lambda each: each.is_excluded)
        return {disease.name: disease for disease in reversed(entries)}

    @property
    def counted(self) -> dict[str, Disease]:
        return {name: disease for name, disease in sorted(self.definitions.items()) if not disease.is_excluded}


def names_in(*lists: list[Disease]) -> list[str]:
    """The diseases that could be fitted."""
    diseases = (disease for own in lists for disease in own)
    return sorted({disease.name for disease in diseases if not disease.is_excluded and not disease.is_only_counted})


def default_list_files(study: StudyFolder) -> list[Path]:
    files = (path for path in study.folder.iterdir() if path.is_file() and is_table(path))
    return sorted(path for path in files if re.fullmatch(r"diseases\.\w+(\.gz)?", path.name.lower()))


def _files_of(study: StudyFolder, wanted: DiseaseList) -> list[Path]:
    match source := wanted.source:
        case None:
            if len(found := default_list_files(study)) > 1:
                raise StudyError(f"{' and '.join(map(str, found))} could each be the disease list; keep one.")
            return found
        case PublishedLists():
            code_lists = code_list_files(study, source.codelists) if source.codelists else []
            return [*map(study.file, source.phecode_files), *code_lists]
        case str() if source != "builtin":
            return [study.file(source)]
    return []


def list_files(study: StudyFolder, plan: Plan) -> list[Path]:
    return [path for wanted in plan.lists.values() for path in _files_of(study, wanted)]


def is_own(study: StudyFolder, wanted: DiseaseList) -> bool:
    """Whether the study gave this list itself."""
    return isinstance(wanted.source, list) or bool(_files_of(study, wanted))


def disease_lists(study: StudyFolder, release: Release | None, plan: Plan) -> DiseaseLists:
    return _lists(study, plan, coding_of(release), partial(_common_codes, study, release))


def _lists(study: StudyFolder, plan: Plan, coding: str, from_the_data: Callable[[], list[Disease]]) -> DiseaseLists:
    """A name means one disease throughout a study, so the study's own definitions hold in the other lists too."""
    own = {name: _own_list(study, wanted, coding) for name, wanted in plan.lists.items() if is_own(study, wanted)}
    defined = _definitions(disease for each in own.values() for disease in each.diseases)
    lists = {}
    for name, wanted in plan.lists.items():
        if name in own:
            lists[name] = own[name].diseases
        else:
            default = VOCABULARIES[coding].builtin_list(wanted.is_by_chapter) or from_the_data()
            lists[name] = [defined.get(each.name, each) for each in default]
    if study.settings[CohortSettings].death_causes:
        lists = {name: list(map(_with_death_causes, diseases)) for name, diseases in lists.items()}
    return DiseaseLists(lists, list(dict.fromkeys(remark for each in own.values() for remark in each.remarks)))


def records_wanted(study: StudyFolder, release: Release, plan: Plan) -> Wanted:
    """This reads none of the data, as the sensor asks at every tick."""
    coding = coding_of(release)
    any_code = Clause((), coding, sources=(VOCABULARIES[coding].default_source,))
    lists = _lists(study, plan, coding, lambda: [Disease("The default list", (any_code,))])
    kinds: dict[Kind, str] = {}
    dated: dict[str, str] = {}
    repeated: dict[Kind, str] = {}
    for name, disease in lists.counted.items():
        for clause in disease.clauses:
            for kind in (Kind(source, clause.vocabulary) for source in clause.sources):
                kinds.setdefault(kind, name)
                if clause.role == CASE and (clause.names_sources or kind.source == "gp"):
                    dated.setdefault(kind.source, name)
                if clause.role == CASE and disease.min_records > 1:
                    repeated.setdefault(kind, name)
    return Wanted(kinds, dated, repeated)


def _own_list(study: StudyFolder, wanted: DiseaseList, coding: str) -> ReadList:
    place = f"{study.settings_file}, {wanted.name}.diseases"
    files = _files_of(study, wanted)
    if isinstance(wanted.source, list):
        read = ReadList(listed_by_code(place, wanted.source, coding))
    elif isinstance(wanted.source, PublishedLists):
        stamps = tuple((path, stamp_of(path)) for path in files)
        read = _published(place, wanted.source.model_dump_json(exclude_unset=True), stamps)
        refuse_too_many(place, len(read.diseases))
        if not wanted.is_fitted:  # so no level of phecodes is set aside
            read = read._replace(diseases=[replace(each, is_only_counted=False, reason="") for each in read.diseases])
    else:
        read = ReadList(read_list(files[0], coding))
    if not read.diseases:
        raise StudyError(f"The disease list of [{wanted.name}] in {study.settings_file} is empty; add a disease to it.")
    return read


@lru_cache(maxsize=4)
def _published(place: str, settings_as_json: str, stamps: tuple[tuple[Path, Stamp], ...]) -> ReadList:
    """These take a second to read, and the sensor looks at the lists every few seconds."""
    settings, files = PublishedLists.model_validate_json(settings_as_json), [path for path, _ in stamps]
    n_of_phecodes = len(settings.phecode_files)
    parts = [read_phecodes(files[:n_of_phecodes], settings)] if settings.phecodes else []
    parts += [read_code_lists(place, files[n_of_phecodes:], settings)] if settings.codelists else []
    return ReadList(
        [each for part in parts for each in part.diseases], [each for part in parts for each in part.remarks]
    )


def _definitions(diseases: Iterable[Disease]) -> dict[str, Disease]:
    defined: dict[str, Disease] = {}
    for disease in diseases:
        first = disease if disease.is_excluded else defined.setdefault(disease.name, disease)
        if first is not disease and _rules(first) != _rules(disease):
            raise StudyError(f"The two disease lists define {disease.name} differently; rename it in one of them.")
    return defined


def _rules(disease: Disease) -> tuple[object, ...]:
    rows = {
        (row.vocabulary, frozenset(row.codes), frozenset(row.excepted), row.sources, row.role)
        for row in disease.clauses
    }
    return rows, disease.sex, disease.min_records


def _with_death_causes(disease: Disease) -> Disease:
    def extended(clause: Clause) -> Clause:
        takes_deaths = clause.vocabulary in ("icd10", "icd9") and not clause.names_sources
        return replace(clause, sources=(*clause.sources, "death")) if takes_deaths else clause

    return replace(disease, clauses=tuple(map(extended, disease.clauses)))


def _common_codes(study: StudyFolder, release: Release | None) -> list[Disease]:
    """Codes are text from the data, so one names a disease only if too many people have it to be anyone's own."""
    if release is None:
        return []
    coding = coding_of(release)
    vocabulary = VOCABULARIES[coding]
    records = pl.concat(labelled_people(release)).drop_nulls()
    cells = records["label"].value_counts()
    spelled = cells.select("label", code=pl.Series(vocabulary.recorded(*cells), dtype=pl.List(pl.String))).explode(
        "code"
    )
    counts = records.join(spelled, on="label").group_by("code").agg(n=pl.col("person_id").n_unique())
    threshold = study.disclosure_threshold(release)
    common = counts.drop_nulls().filter(pl.col("n") > threshold)["code"].sort()
    if not 0 < len(common) <= MAX_DISEASES:
        raise StudyError(
            f"{len(common):,} {vocabulary.noun}s in {release.data} are held by over {threshold} people, and a list "
            f"must have from 1 to {MAX_DISEASES:,}. List the diseases in diseases.csv."
        )
    return listed_by_code(f"the {vocabulary.noun}s of release {release.name}", common.to_list(), coding)
