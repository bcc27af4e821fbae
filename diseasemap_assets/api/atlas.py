"""A published atlas."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import altair as alt
import polars as pl

from diseasemap_assets.atlas.disclosure import opened
from diseasemap_assets.atlas.file import AtlasFile
from diseasemap_assets.atlas.tables import PUBLISHED
from diseasemap_assets.declarations.text import unknown_name
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.report import findings as wording
from diseasemap_assets.report.catalogue import EVERY_FIGURE, drawn, figure_named
from diseasemap_assets.report.changes import changes_text
from diseasemap_assets.report.export import export_atlas


class Atlas:
    """The results of one release, from `Study.run`, `Study.atlas` or the path of an `atlas.duckdb`.

    The file is opened for each call and closed again, so it blocks nothing, and shows the latest run.
    """

    def __init__(self, path: str | Path, threshold: int | None = None) -> None:
        """`threshold` hides more counts in figures and exports than the atlas was made to. It cannot hide fewer."""
        self.path, self._threshold = Path(path).expanduser().absolute(), threshold
        if (self.path / "study.toml").exists():
            raise StudyError(f"{self.path} is a study; for its atlas, call Study(folder).atlas().")
        if self.path.is_dir():
            self.path /= "atlas.duckdb"
        with AtlasFile(self.path) as file:
            if "provenance" not in file.names:
                raise StudyError(f"{self.path} is not an atlas of diseasemap.")
            self.release: str = file.table("provenance").filter(name="release")["value"].item()

    def __repr__(self) -> str:
        return f"Atlas({str(self.path)!r})"

    @property
    def report(self) -> Path:
        return self.path.with_name("report.html")

    @property
    def tables(self) -> list[str]:
        """The name of every table. One whose step was skipped is empty."""
        return sorted(PUBLISHED)

    def table(self, name: str) -> pl.DataFrame:
        """A table with its exact counts, which stay in the secure environment."""
        if name not in PUBLISHED:
            raise unknown_name("table", name, self.tables)
        with AtlasFile(self.path) as file:
            return file.table(name)

    @property
    def figures(self) -> list[str]:
        """The names of the figures that this atlas has something to draw in."""
        with opened(self.path, self._threshold) as results:
            return list(drawn(results))

    def figure(self, name: str, **which: object) -> alt.TopLevelMixin:
        """A figure of the report, under its disclosure control.

        Of a family, name the member, as in `figure("hazard_ratios", disease="I21")`. Default: the first.
        """
        if name not in EVERY_FIGURE:
            raise unknown_name("figure", name, self.figures)
        with opened(self.path, self._threshold) as results:
            figure = figure_named(name, results)
        if figure is None:
            raise StudyError(f"This atlas has nothing to draw in {name}; its table notes says what was skipped.")
        keyword, members = figure.keyword or figure.by, figure.members(results.is_simulated)
        if others := set(which) - {keyword}:
            takes = f"takes only {keyword}" if keyword else "is one figure"
            raise StudyError(f"{name} {takes}, so {min(others)} would have no effect.")
        key = str(next(iter(which.values() or members)))
        if key not in members:
            raise unknown_name(f"{keyword} in {name}", key, list(members))
        return _chart_of(figure.specification(members[key]))

    @property
    def findings(self) -> str:
        """What `diseasemap run` prints at its end."""
        with opened(self.path, self._threshold) as results:
            return wording.findings_text(results)

    def changes_since(self, earlier: Atlas | str | Path) -> str:
        """What `diseasemap diff` prints."""
        before = earlier if isinstance(earlier, Atlas) else Atlas(earlier)
        return changes_text(before.path, self.path)

    def export(self, folder: str | Path, diseases: Sequence[str] = (), exposures: Sequence[str] = ()) -> str:
        """Write tables and figures that are safe to take out, and say what was written.

        The `diseases` and scanned `exposures` that are named, or "all", also get their own figures.
        """
        named = ([names] if isinstance(names, str) else list(names) for names in (diseases, exposures))
        return export_atlas(self.path, Path(folder).expanduser(), self._threshold, *named)


def _chart_of(specification: dict[str, Any]) -> alt.TopLevelMixin:
    # Altair finds the chart's class by validating, which would be slow on the data.
    datasets = specification.pop("datasets")
    chart = alt.Chart.from_dict(specification)
    chart.datasets = datasets
    return chart
