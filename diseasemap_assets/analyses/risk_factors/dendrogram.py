"""The dendrogram, with each fit's profile beside its leaf."""

from typing import NamedTuple

import altair as alt
import polars as pl

from diseasemap_assets.declarations.figures import (
    OWN_COLOUR,
    ROWS,
    Figure,
    cluster_colour,
    diverging,
    in_order,
    typical_limit,
)
from diseasemap_assets.declarations.results import SEX_WORDS, Results

from .figures import profile_terms

LEAF_HEIGHT = 13


class _Node(NamedTuple):
    place: float  # along the leaves
    height: float
    cluster: int | None  # None above the cut


def _branches(leaves: pl.DataFrame, merges: pl.DataFrame) -> pl.DataFrame:
    """For each merge, a line across its two children and a line down to each."""
    nodes = {leaf: _Node(leaf, 0.0, cluster) for leaf, cluster in leaves.select("leaf", "cluster").iter_rows()}
    lines = []
    for number, left_number, right_number, height in merges.iter_rows():
        left, right = nodes[left_number], nodes[right_number]
        cluster = left.cluster if left.cluster == right.cluster else None
        nodes[number] = _Node((left.place + right.place) / 2, height, cluster)
        lines.append((height, height, left.place, right.place, cluster))
        lines += [(height, child.height, child.place, child.place, child.cluster) for child in (left, right)]
    schema = dict.fromkeys(["x", "x2", "y", "y2"], pl.Float64) | {"cluster": pl.Int64}
    return pl.DataFrame(lines, schema, orient="row").with_columns(cluster_colour())


def dendrogram(results: Results) -> Figure | None:
    leaves = results.labelled(results["risk_factor_clusters"])
    terms = profile_terms(results)
    if leaves.is_empty():
        return None
    stability = results["disease_stability"].filter(atlas="risk_factors")
    short_label = pl.col("label").str.replace(r"^(.{52}).{2,}", "${1}…")
    name = pl.format("{} ({})", short_label, pl.col("sex").replace(SEX_WORDS))
    leaves = leaves.join(stability, on=["disease", "sex"], how="left", maintain_order="left")
    leaves = leaves.with_columns(cluster_colour(), name=name, top=pl.col("leaf") - 0.5, bottom=pl.col("leaf") + 0.5)
    cells = (
        results["risk_factor_estimates"]
        .filter(pl.col("term").is_in(terms))
        .join(leaves, on=["disease", "sex"], maintain_order="left")
    )
    cells = cells.select(
        "disease",
        "name",
        "term",
        "log_hr",
        "top",
        "bottom",
        place=pl.col("term").replace_strict(terms, range(len(terms))),
    )

    height = LEAF_HEIGHT * len(leaves)
    scale = alt.Scale(domain=[len(leaves) - 0.5, -0.5], nice=False, zero=False)

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", scale=scale, axis=None)

    on_top = alt.Axis(orient="top", grid=False, tickCount=4)
    tree = alt.Chart(alt.NamedData("branches"), width=220, height=height).mark_rule()
    tree = tree.encode(
        alt.X("x:Q", title="Ward height (square-root scale)", scale=alt.Scale(type="sqrt", reverse=True), axis=on_top),
        y("y"),
        OWN_COLOUR,
        x2="x2:Q",
        y2="y2:Q",
    )
    heat = (
        alt.Chart(ROWS, width=max(24 * len(terms), 60), height=height)
        .mark_rect(cursor="pointer")
        .encode(
            in_order(alt.X, "term", "place", axis=alt.Axis(orient="top", labelAngle=-50)),
            y("top"),
            diverging("log_hr", "Log hazard ratio", typical_limit(cells["log_hr"])),
            y2="bottom:Q",
            tooltip=["name:N", "term:N", alt.Tooltip("log_hr:Q", format=".2f"), "disease:N"],
        )
    )
    base = alt.Chart(alt.NamedData("leaves"), height=height).encode(y("leaf"))
    swatches = base.mark_square(size=110, opacity=1).encode(OWN_COLOUR, x=alt.value(6))
    numbers = base.mark_text(align="right", fontSize=10, fontWeight="bold").encode(x=alt.value(30), text="cluster:Q")
    names = base.mark_text(align="left", fontSize=10.5, cursor="pointer", aria=True).encode(
        x=alt.value(36), text="name:N", tooltip=["label:N", "disease:N"]
    )
    panels = [tree, heat, alt.layer(swatches, numbers, names).properties(width=380)]
    if len(stability):
        bars = base.mark_rule(strokeWidth=8).encode(
            alt.X("stability:Q", title="Stability", scale=alt.Scale(domain=[0, 1]), axis=on_top),
            OWN_COLOUR,
            x2=alt.datum(0),
            tooltip=["name:N", "stability:Q"],
        )
        panels.append(bars.properties(width=70))
    caption = (
        "Ward.D2 clustering of Bhattacharyya distances, with each fit's profile and cluster number (Webster et "
        "al., Fig. 5)."
    )
    if len(stability):
        caption += " Stability is how well a fit keeps its cluster-mates when people are resampled."
    data = {"rows": cells, "leaves": leaves.drop("atlas"), "branches": _branches(leaves, results["risk_factor_merges"])}
    return Figure(
        "Diseases clustered by their risk factors",
        caption,
        alt.hconcat(*panels, spacing=6).resolve_scale(color="independent"),
        data,
    )
