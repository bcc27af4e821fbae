"""How far a biomarker holds from entry to a second visit (Murad and Melamud, Supplementary Table 11)."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from diseasemap_assets.declarations.needs import REPEAT
from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.plumbing.errors import StudyError

FEWEST_PAIRS = 3


def repeat_rows(variables: Mapping[str, pl.Series], biomarkers: Sequence[str]) -> Iterator[Row]:
    first, repeat = pl.col("first"), pl.col("repeat")
    for name in biomarkers:
        if (again := variables.get(name + REPEAT)) is None or not again.count():
            continue
        if again.dtype == pl.String:
            raise StudyError(f"{name}{REPEAT} is taken as {name} at a second visit, but is not numeric; rename it.")
        pairs = pl.DataFrame({"first": variables[name], "repeat": again}).drop_nulls()
        if len(pairs) >= FEWEST_PAIRS:
            summary = pairs.select(
                n=pl.len(),
                first_mean=first.mean(),
                first_sd=first.std(),
                repeat_mean=repeat.mean(),
                repeat_sd=repeat.std(),
                within_sd=((repeat - first).pow(2).mean() / 2).sqrt(),
                r=pl.corr(first, repeat).clip(-1, 1),
            )
            yield {"biomarker": name} | summary.row(0, named=True)
