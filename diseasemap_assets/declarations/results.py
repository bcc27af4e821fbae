"""An atlas's tables as they may be shown. Figures, text and the export see the atlas only through this."""

import json
from collections.abc import Callable, Mapping
from functools import cache, cached_property, wraps
from typing import Any, cast

import polars as pl

from .counts import Disclosure
from .naming import Naming
from .rows import Row
from .tables import Schema

SEX_WORDS = {"female": "women", "male": "men"}


class Results:
    def __init__(
        self,
        protected: Callable[[str], pl.DataFrame],
        schemas: Mapping[str, Schema],
        facts: Mapping[str, str],
        disclosure: Disclosure,
        naming: Naming,
    ) -> None:
        self._protected, self.schemas, self.facts, self.disclosure = cache(protected), schemas, facts, disclosure
        self.naming = naming
        self._worked_out: dict[Callable[..., Any], Any] = {}
        self.settings: dict[str, Any] = json.loads(facts["settings"])
        self.release_settings: dict[str, Any] = json.loads(facts["release_settings"])
        self.is_simulated: bool = json.loads(facts["is_simulated"])

    def shown(self, name: str) -> pl.DataFrame:
        """The table with its counts as text: rounded, or "10 or fewer"."""
        return self._protected(name)

    def __getitem__(self, name: str) -> pl.DataFrame:
        """The table with its counts as rounded numbers, null where hidden."""
        counts = pl.col(self.schemas[name].count_columns)
        return self.shown(name).with_columns(counts.str.replace_all(",", "").cast(pl.Int64, strict=False))

    def has(self, name: str) -> bool:
        return not self.shown(name).is_empty()

    def row(self, name: str) -> Row:
        """The one row of a summary table, or nothing if its step was skipped."""
        return next(self.shown(name).iter_rows(named=True), {})

    def skip_reason(self, step: str) -> str | None:
        return next(iter(self["notes"].filter("is_skipped", stage=step)["note"]), None)

    def people_in(self, analysis: str) -> str:
        return str(self.shown("participant_flow").filter(atlas=analysis)["n"][-1])

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each disease's name with its title."""
        titles = self["diseases"].select("disease", "title").iter_rows()
        return {name: name if title == name else f"{name} {title}" for name, title in titles}

    def labelled(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(label=pl.col("disease").replace(self.labels))

    def titled(self, frame: pl.DataFrame, column: str) -> pl.DataFrame:
        """With that column in words as `term`, and its variable as `exposure`."""
        titles = {name: self.naming.title(name) for name in frame[column].unique()}
        variable = pl.col(column).str.replace("=.*", "") if column == "term" else pl.col(column)
        return frame.with_columns(exposure=variable, term=pl.col(column).replace(titles))


def once[Value](work_out: Callable[[Results], Value]) -> Callable[[Results], Value]:
    """For what several figures and pages share."""

    @wraps(work_out)
    def remembered(results: Results) -> Value:
        if work_out not in results._worked_out:
            results._worked_out[work_out] = work_out(results)
        return cast(Value, results._worked_out[work_out])

    return remembered
