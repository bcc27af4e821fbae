"""Which recorded codes each row of a definition matches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.spellings import bare_name
from diseasemap_assets.sources.kinds import BASELINE

from .disease import CASE, Clause, CodeMap, Disease
from .vocabularies import VOCABULARIES, icd9
from .vocabularies.vocabulary import Vocabulary

# Two more roles that a recorded code can have. They only mark disease that was there at entry.
BY_CROSSWALK, BY_CATEGORY = "crosswalk", "category"
Index = Mapping[str, list[str]]  # the recorded codes that each listed one would match


class CodeIndex:
    """Some codes of one vocabulary."""

    def __init__(self, vocabulary: Vocabulary, codes: Iterable[str], names: Iterable[tuple[str, str]] = ()) -> None:
        """`names` has any other names by which a list reaches a code."""
        self._vocabulary, self._codes, self._names = vocabulary, set(codes), list(names)
        self._by_map = cache(self._by_longest_prefix)

    def reached(self, clause: Clause) -> dict[str, list[str]]:
        """The codes that each of the clause's own matches."""
        index = self._by_map(clause.code_map) if clause.code_map else self._by_listed_code
        excepted = {code for listed in clause.excepted for code in index.get(listed, ())}
        reached = {listed: index[listed] for listed in (*clause.codes, *clause.unnamed) if listed in index}
        if not excepted:
            return reached
        return {listed: [code for code in own if code not in excepted] for listed, own in reached.items()}

    def matching(self, clause: Clause) -> set[str]:
        return set().union(*self.reached(clause).values())

    @cached_property
    def _by_listed_code(self) -> Index:
        index = defaultdict(list)
        for code in self._codes:
            for listed in _prefixes(code) if self._vocabulary.matches_by_prefix else [code]:
                index[listed].append(code)
        for name, code in self._names:
            if name != code and code in self._codes:
                index[name].append(code)
        return dict(index)

    def _by_longest_prefix(self, code_map: CodeMap) -> Index:
        index = defaultdict(list)
        for code in self._codes:
            if mapped := next((prefix for prefix in _prefixes(code) if prefix in code_map.codes), None):
                index[mapped].append(code)
        return dict(index)


def _prefixes(code: str) -> list[str]:
    return [code[:length] for length in range(len(code), 0, -1)]


class Matcher:
    """Matches definitions with the table `recorded_codes`, and gives the rows' `code_id`."""

    def __init__(self, recorded: pl.DataFrame, concept_names: pl.DataFrame) -> None:
        self._ids: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        for code_id, vocabulary, code, source in recorded.select("code_id", "vocabulary", "code", "source").iter_rows():
            self._ids[vocabulary, source][code] = code_id
        self._recorded, self._concept_names = recorded, concept_names
        self._ambiguous = set(concept_names.filter("is_ambiguous")["name"])
        self._index = cache(self._index_of)
        self._spellings = cache(lambda vocabulary: {bare_name(code): code for code in self._codes_in(vocabulary)})

    def as_recorded(self, disease: Disease) -> Disease:
        """With its labels as the data spell them."""

        def respelled(clause: Clause) -> Clause:
            vocabulary, spellings = VOCABULARIES[clause.vocabulary], self._spellings(clause.vocabulary)
            codes, excepted = (
                vocabulary.as_recorded(own, disease.name, spellings) for own in (clause.codes, clause.excepted)
            )
            return replace(clause, codes=codes, excepted=excepted)

        return replace(disease, clauses=tuple(map(respelled, disease.clauses)))

    def reached(self, clause: Clause) -> dict[str, list[int]]:
        """By listed code."""
        reached = self._index(clause.vocabulary).reached(clause)
        return {listed: self._ids_of(own, clause.vocabulary, clause.sources) for listed, own in reached.items()}

    def roles(self, disease: Disease) -> dict[str, set[int]]:
        """The recorded codes that have each role in its definition."""
        roles: dict[str, set[int]] = defaultdict(set)
        for clause in disease.clauses:
            self._refuse_ambiguous(disease, clause)
            matching = self._index(clause.vocabulary).matching(clause)
            roles[clause.role].update(self._ids_of(matching, clause.vocabulary, clause.sources))
            if clause.role == CASE and clause.vocabulary == "icd10":
                roles[BY_CROSSWALK].update(self._by_crosswalk(clause))
                roles[BY_CATEGORY].update(self._by_category(clause))
        return roles | {role: roles[role] - roles[CASE] for role in (BY_CROSSWALK, BY_CATEGORY)}

    def _by_crosswalk(self, clause: Clause) -> list[int]:
        """The ICD-9 codes that the general equivalence mappings lead to one that it matches."""
        successors = self._successors_index.matching(clause)
        return self._ids_of({old for new in successors for old in self._predecessors[new]}, "icd9", clause.sources)

    def _by_category(self, clause: Clause) -> Iterator[int]:
        """An answer at baseline, a first-occurrence date and a registry record each speak for a whole category.

        They say nothing of a definition by cause of death alone.
        """
        if clause.sources == ("death",):
            return
        for category in {code[:3] for code in (*clause.codes, *clause.unnamed)}:
            for code, code_id in self._evidence.get(category, ()):
                if not code.startswith(clause.excepted):
                    yield code_id

    @cached_property
    def _evidence(self) -> dict[str, list[tuple[str, int]]]:
        evidence = [*self._ids["icd10", BASELINE].items(), *self._ids["icd10", "registry"].items()]
        evidence += [
            (new, code_id) for old, code_id in self._ids["icd9", "registry"].items() for new in icd9.leads_to(old)
        ]
        by_category = defaultdict(list)
        for code, code_id in evidence:
            by_category[code[:3]].append((code, code_id))
        return by_category

    @cached_property
    def _predecessors(self) -> dict[str, list[str]]:
        predecessors = defaultdict(list)
        for old in self._codes_in("icd9"):
            for new in icd9.leads_to(old):
                predecessors[new].append(old)
        return predecessors

    @cached_property
    def _successors_index(self) -> CodeIndex:
        return CodeIndex(VOCABULARIES["icd10"], self._predecessors)

    def _codes_in(self, vocabulary: str) -> list[str]:
        return self._recorded.filter(vocabulary=vocabulary)["code"].unique().to_list()

    def _index_of(self, vocabulary: str) -> CodeIndex:
        names = self._concept_names.select("name", "code").rows() if vocabulary == "snomed" else []
        return CodeIndex(VOCABULARIES[vocabulary], self._codes_in(vocabulary), names)

    def _ids_of(self, codes: Iterable[str], vocabulary: str, sources: Iterable[str]) -> list[int]:
        by_source = [self._ids[vocabulary, source] for source in sources]
        return [ids[code] for code in codes for ids in by_source if code in ids]

    def _refuse_ambiguous(self, disease: Disease, clause: Clause) -> None:
        if clause.vocabulary == "snomed" and (both := self._ambiguous & {*clause.codes, *clause.excepted}):
            number = min(both)
            raise StudyError(
                f"{number} ({disease.name}) is the SNOMED code of one concept and the id of another. In the disease "
                f"list, write sct:{number} for the code or omop:{number} for the id."
            )
