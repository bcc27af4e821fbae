"""How many people have each listed code, and which common codes a list leaves out."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np
import polars as pl

from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.declarations.settings import Position
from diseasemap_assets.outcomes.disease import RELATED, Disease
from diseasemap_assets.outcomes.records import RecordIndex
from diseasemap_assets.outcomes.selection import Selection
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES

UNLISTED = "has enough cases, but no disease of the list covers them"
MOST_UNLISTED = 100  # of a vocabulary that has no categories. GP records hold thousands of tests and notes


class CodeCounter:
    def __init__(
        self, selection: Selection, records: RecordIndex, recorded: pl.DataFrame, members: pl.DataFrame
    ) -> None:
        self._selection, self._records, self._recorded = selection, records, recorded
        self._entry = members["entry_age_days"].to_numpy()
        self._count_people = cache(records.count_people)

    def listed(self, list_name: str) -> Iterator[Row]:
        for disease in self._selection.lists[list_name]:
            for (vocabulary, code), code_ids in self._by_listed_code(disease).items():
                n_people = self._count_people(tuple(sorted(code_ids)))
                reason = "listed" if n_people else "listed, but never recorded"
                yield {
                    "atlas": list_name,
                    "disease": disease.name,
                    "vocabulary": vocabulary,
                    "code": code,
                    "is_selected": not disease.is_excluded and not disease.is_only_counted,
                    "reason": disease.reason or reason,
                    "n_people": n_people,
                }

    def _by_listed_code(self, disease: Disease) -> dict[tuple[str, str], set[int]]:
        """Without the codes of a phecode's exclusion range, which are other phecodes' own."""
        code_ids: dict[tuple[str, str], set[int]] = defaultdict(set)
        for clause in disease.clauses:
            if not (clause.code_map and clause.role == RELATED):
                reached = self._selection.matcher.reached(clause)
                for code in dict.fromkeys([*clause.codes, *reached]):
                    if code not in clause.excepted:
                        code_ids[clause.vocabulary, code].update(reached.get(code, ()))
        return code_ids

    def unlisted(self, list_name: str, position: Position, fewest: int) -> Iterator[Row]:
        """Categories with enough new cases, among the kinds of record that the list reads."""
        for vocabulary, categories in self._unused_categories(self._selection.lists[list_name], fewest).items():
            for category, code_ids in categories.items():
                if (n_people := self._count_new_cases(code_ids, position)) >= fewest:
                    row = {"atlas": list_name, "vocabulary": vocabulary, "code": category, "n_people": n_people}
                    yield row | {"is_selected": False, "reason": UNLISTED}

    def _unused_categories(self, diseases: list[Disease], fewest: int) -> dict[str, dict[str, list[int]]]:
        kinds = {(source, row.vocabulary) for each in diseases for row in each.cases for source in row.sources}
        used = {code_id for each in diseases for ids in self._by_listed_code(each).values() for code_id in ids}
        is_read = pl.any_horizontal(
            (pl.col("source") == source) & (pl.col("vocabulary") == name) for source, name in kinds
        )
        is_used = pl.col("code_id").is_in(list(used)).any().over("vocabulary", "code")  # from any source
        unused = self._recorded.filter(is_read & ~is_used)
        by_vocabulary = {}
        for (name,), own in sorted(unused.partition_by("vocabulary", as_dict=True).items()):
            vocabulary = VOCABULARIES[name]
            own = own.with_columns(category=pl.Series([vocabulary.category(code) for code in own["code"]]))
            totals = own.group_by("category").agg("code_id", pl.sum("n_records")).filter(pl.col("n_records") >= fewest)
            if not vocabulary.matches_by_prefix:
                totals = totals.sort("n_records", "category", descending=True).head(MOST_UNLISTED)
            by_vocabulary[name] = dict(totals.select("category", "code_id").iter_rows())
        return by_vocabulary

    def _count_new_cases(self, code_ids: list[int], position: Position) -> int:
        found = self._records.of(code_ids)
        found = found.where(found.is_primary) if position == "primary" else found
        is_new = np.zeros(len(self._entry), bool)
        is_new[found.member] = True
        is_new[found.member[found.age_days <= self._entry[found.member]]] = False
        return int(np.count_nonzero(is_new))
