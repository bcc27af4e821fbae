"""The dendrogram, with each fit's profile beside its leaf: whole, and for one cluster."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import altair as alt
import polars as pl

from diseasemap_assets.declarations.drawing import AT, Drawing
from diseasemap_assets.declarations.figures import (
    MUTED,
    ROWS,
    TALLEST_PLOT,
    Figure,
    cluster_colour,
    diverging,
    tooltips,
    typical_limit,
)
from diseasemap_assets.declarations.naming import variable_of
from diseasemap_assets.declarations.results import SEX_WORDS, Results, once
from diseasemap_assets.modelling.cluster_figures import label_bands
from diseasemap_assets.modelling.cluster_names import NAMING_RULE, Cluster, named_clusters

from .effects import contrasts, profile_terms

TREE_WIDTH, HEAT_WIDTH, RIGHT_EDGE = 110, 154, 675
LEAF_HEIGHT, LOWEST_NAMED_LEAF, ROOM_FOR_LEAVES = 13, 9.5, TALLEST_PLOT - 50
COLUMNS = {"label": "Disease", "sex": "Sex", "group": "Cluster", "term": "Risk factor", "log_hr": "Log hazard ratio"}


def _profiles(results: Results) -> pl.DataFrame:
    in_profile = results["risk_factor_estimates"].filter(pl.col("term").is_in(profile_terms(results)))
    return results["risk_factor_clusters"].join(in_profile, on=["disease", "sex"])


@once
def clusters_of(results: Results) -> dict[int, Cluster]:
    return named_clusters(results, "risk_factors", results["risk_factor_clusters"], _profiles(results))


class _Node(NamedTuple):
    place: float  # along the leaves
    height: float
    cluster: int | None  # None above the cut


def _joins(leaves: pl.DataFrame, merges: pl.DataFrame) -> Iterator[tuple[_Node, _Node, _Node]]:
    """Each merge among these leaves, with the two nodes that it joins."""
    nodes = {leaf: _Node(place, 0.0, cluster) for place, (leaf, cluster) in enumerate(leaves["leaf", "cluster"].rows())}
    for number, left_number, right_number, height in merges.iter_rows():
        if left_number in nodes and right_number in nodes:
            left, right = nodes[left_number], nodes[right_number]
            cluster = left.cluster if left.cluster == right.cluster else None
            nodes[number] = _Node((left.place + right.place) / 2, height, cluster)
            yield nodes[number], left, right


def _draw_tree(drawing: Drawing, leaves: pl.DataFrame, merges: pl.DataFrame, step: float) -> None:
    joins = list(_joins(leaves, merges))
    tallest = max((node.height for node, _, _ in joins), default=0) or 1

    def at(node: _Node) -> tuple[float, float]:
        return TREE_WIDTH * (1 - (node.height / tallest) ** 0.5), step * (node.place + 0.5)

    for node, left, right in joins:
        x, width = at(node)[0], min(1, step / 2.5)
        drawing.line(x, at(left)[1], x, at(right)[1], cluster_colour(node.cluster), width)
        for child in (left, right):
            drawing.line(x, at(child)[1], *at(child), cluster_colour(child.cluster), width)


def _draw_profiles(drawing: Drawing, results: Results, leaves: pl.DataFrame, step: float) -> pl.DataFrame:
    """Heads the columns, and returns the cells."""
    terms = profile_terms(results)
    width = min(HEAT_WIDTH / len(terms), 30)
    lefts = {term: TREE_WIDTH + 3 + place * width for place, term in enumerate(terms)}
    for term in terms[:: int(11 // width) + 1]:
        link = {"exposure": variable_of(term), "tip": contrasts(results)[term]}
        drawing.text(lefts[term] + width / 2, -5, contrasts(results)[term], angle=315, size=9, limit=190, **link)
    cells = leaves.with_row_index("row").join(_profiles(results), ["disease", "sex", "cluster", "leaf"])
    cells = cells.with_columns(x=pl.col("term").replace_strict(lefts, return_dtype=pl.Float64), y=pl.col("row") * step)
    groups = {number: cluster.label for number, cluster in clusters_of(results).items()}
    return cells.sort("row", "x").select(
        *("disease", "label", "cluster", "log_hr", "x", "y"),
        pl.col("term").replace(contrasts(results)),
        pl.col("sex").replace(SEX_WORDS),
        group=pl.col("cluster").replace_strict(groups, return_dtype=pl.String),
        x2=pl.col("x") + width,
        y2=pl.col("y") + step,
    )


def _name_leaves(drawing: Drawing, leaves: pl.DataFrame, x: float, step: float, limit: float) -> None:
    for row, (disease, label, sex) in enumerate(leaves["disease", "label", "sex"].rows()):
        y, size = step * (row + 0.5), min(step - 0.5, 10)
        drawing.text(x, y, SEX_WORDS[sex], colour=MUTED, size=min(size, 9))
        drawing.text(x + 34, y, label, size=size, limit=limit - 34, disease=disease, tip=label)


def _heat(results: Results) -> alt.Chart:
    beside_headings: dict[str, Any] = {"orient": "none", "legendX": _right_of_heat(results) + 150, "legendY": -52}
    colour = diverging("log_hr", "Log hazard ratio", typical_limit(_profiles(results)["log_hr"]), **beside_headings)
    return alt.Chart(ROWS).mark_rect().encode(*AT, colour, x2="x2:Q", y2="y2:Q", tooltip=tooltips(COLUMNS))


def _leaves(results: Results) -> pl.DataFrame:
    return results.labelled(results["risk_factor_clusters"]).sort("leaf")


def _right_of_heat(results: Results) -> float:
    return TREE_WIDTH + 7 + min(HEAT_WIDTH, 30 * len(profile_terms(results)))


def dendrogram(results: Results) -> Figure | None:
    if (leaves := _leaves(results)).is_empty():
        return None
    drawing, step = Drawing(), min(LEAF_HEIGHT, ROOM_FOR_LEAVES / len(leaves))
    _draw_tree(drawing, leaves, results["risk_factor_merges"], step)
    cells = _draw_profiles(drawing, results, leaves, step)
    x = _right_of_heat(results)
    caption = (
        "Ward.D2 clustering of Bhattacharyya distances, with each fit's profile beside its leaf (Webster et al., "
        f"Fig. 5). Branch lengths are on a square-root scale. {NAMING_RULE}"
    )
    if step >= LOWEST_NAMED_LEAF:
        _name_leaves(drawing, leaves, x, step, 190)
        x += 194
    else:
        caption += " Each cluster's own figure names its leaves."
    label_bands(drawing, results, clusters_of(results), leaves["cluster"].to_list(), x, step, int(RIGHT_EDGE - x - 25))
    title = "Diseases clustered by their risk factors"
    return Figure(title, caption, drawing.chart(_heat(results)), drawing.data | {"rows": cells}, COLUMNS)


def cluster_dendrogram(results: Results) -> Figure | None:
    if (leaves := _leaves(results)).is_empty():
        return None
    drawing, cells, x = Drawing(), [], _right_of_heat(results)
    for (number,), own in leaves.partition_by("cluster", as_dict=True).items():
        drawing.common = {"cluster": number}
        step = max(LOWEST_NAMED_LEAF, min(LEAF_HEIGHT, ROOM_FOR_LEAVES / len(own)))
        _draw_tree(drawing, own, results["risk_factor_merges"], step)
        cells.append(_draw_profiles(drawing, results, own, step))
        _name_leaves(drawing, own, x, step, RIGHT_EDGE - x)
    return Figure(
        "Risk-factor cluster {}",
        "One cluster's branch of the dendrogram, with each fit's profile.",
        drawing.chart(_heat(results)),
        drawing.data | {"rows": pl.concat(cells)},
        COLUMNS,
        by="cluster",
        names={str(number): cluster.label for number, cluster in clusters_of(results).items()},
    )
