"""The partial-correlation network: whole, and around one disease."""

import math
from collections.abc import Sequence
from typing import Any

import altair as alt
import polars as pl

from diseasemap_assets.declarations.drawing import AT, Drawing, spread
from diseasemap_assets.declarations.figures import BLUE, MUTED, RED, Figure, cluster_colour, tooltips
from diseasemap_assets.declarations.results import Results, once
from diseasemap_assets.modelling.cluster_views import map_group

from .profiles import clusters_of, similar_order

WEAKEST_EDGE, MOST_EDGES, MOST_NEIGHBOURS = 0.1, 1500, 16
RADIUS, MOST_NAMED, NAME_GAP = 155, 60, 11
COLUMNS = {"label": "Disease", "other": "Other disease", "partial_r": "Partial correlation", "stability": "Stability"}
ABOUT_LINES = "Red lines are positive, dashed blue ones negative, and thicker ones stronger."


def _has_network(results: Results) -> bool:
    return results.has("network_penalties") and results.has("biomarker_correlations")


@once
def _edges(results: Results) -> pl.DataFrame:
    """The strongest first."""
    edges = results.labelled(results["biomarker_network"].rename({"disease_a": "disease"}))
    edges = edges.with_columns(other=pl.col("disease_b").replace(results.labels))
    return edges.sort(-pl.col("partial_r").abs(), "disease", "disease_b")


def _edge_style() -> list[alt.Color | alt.StrokeDash | alt.StrokeWidth]:
    signs = ["Positive", "Negative"]
    return [
        alt.Color("sign:N", legend=None, scale=alt.Scale(domain=signs, range=[RED, BLUE])),
        alt.StrokeDash("sign:N", legend=None, scale=alt.Scale(domain=signs, range=[[1, 0], [3, 2]])),
        alt.StrokeWidth("strength:Q", legend=None, scale=alt.Scale(domain=[0, 0.6], range=[0.2, 4], clamp=True)),
    ]


def _styled(dataset: str) -> alt.Chart:
    chart = alt.Chart(alt.NamedData(dataset)).transform_calculate(
        sign="datum.partial_r > 0 ? 'Positive' : 'Negative'", strength="abs(datum.partial_r)"
    )
    return chart.encode(*AT, *_edge_style(), tooltip=tooltips(COLUMNS))


def _at(turn: float, radius: float) -> tuple[float, float]:
    """Clockwise from the top."""
    return radius * math.sin(2 * math.pi * turn), -radius * math.cos(2 * math.pi * turn)


def _name_beside(drawing: Drawing, names: Sequence[tuple[float, str, str, dict[str, Any]]]) -> None:
    """Each has its turn, text, colour and link. They stand level in a column on each side, with lines to the ring."""
    for side in (1, -1):
        own = sorted((name for name in names if (name[0] < 0.5) == (side > 0)), key=lambda name: _at(name[0], 1)[1])
        if not own:
            continue
        reach = max(RADIUS + 15, NAME_GAP * len(own) / 2)
        heights = spread([_at(turn, RADIUS + 12)[1] for turn, *_ in own], NAME_GAP, -reach, reach)
        for (turn, text, colour, link), y in zip(own, heights, strict=True):
            bend, end = _at(turn, RADIUS + 12), side * (RADIUS + 26)
            drawing.line(*_at(turn, RADIUS + 3), *bend, colour, 0.6)
            drawing.line(*bend, end, y, colour, 0.6)
            align = "left" if side > 0 else "right"
            drawing.text(end + 2 * side, y, text, align, size=9, limit=310 - RADIUS, tip=text, **link)


def network(results: Results) -> Figure | None:
    if not _has_network(results):
        return None
    order, clusters, drawing = similar_order(results), clusters_of(results), Drawing()
    spaced = pl.col("place") + 0.5 + pl.col("cluster").rle_id() * len(order) / 150  # with a gap after each cluster
    order = order.with_columns(turn=spaced / (spaced.max() + 0.5 + len(order) / 150))
    turns = dict(order["disease", "turn"].rows())
    names = []
    for disease, label, cluster, turn in order["disease", "label", "cluster", "turn"].rows():
        size = min(60, (6 * RADIUS / len(order)) ** 2)
        drawing.dot(*_at(turn, RADIUS), cluster_colour(cluster), size, disease=disease, tip=label)
        names.append((turn, label, cluster_colour(cluster), {"disease": disease}))
    if len(order) > MOST_NAMED:
        middles = order.drop_nulls("cluster").group_by("cluster").agg(pl.mean("turn")).sort("turn").rows()
        names = [
            (turn, clusters[n].label, cluster_colour(n), {"cluster_page": clusters[n].page}) for n, turn in middles
        ]
    _name_beside(drawing, names)

    edges = _edges(results).filter(pl.col("partial_r").abs() > WEAKEST_EDGE)
    curves = []
    for number, edge in enumerate(edges.head(MOST_EDGES).to_dicts()):
        ends = [_at(turns[edge[end]], RADIUS - 3) for end in ("disease", "disease_b")]
        # The bend takes even a line between neighbours well inside the ring.
        bend = 0.7 * (1 - math.dist(*ends) / (2 * RADIUS))
        middle = tuple(bend * (first + second) / 2 for first, second in zip(*ends, strict=True))
        points = enumerate([ends[0], middle, ends[1]])
        curves += [edge | {"edge": number, "point": point, "x": x, "y": y} for point, (x, y) in points]
    lines = _styled("curves").mark_line(interpolate="basis", strokeOpacity=0.6).encode(detail="edge:N", order="point:Q")
    caption = (
        f"Partial correlations beyond ±{WEAKEST_EDGE} from the cross-validated graphical lasso (Murad and Melamud, "
        f"Fig. 3b), with diseases in order of {map_group(results) if clusters else 'similarity'}. {ABOUT_LINES} It is "
        "descriptive only."
    )
    if len(edges) > MOST_EDGES:
        caption += f" The strongest {MOST_EDGES:,} of {len(edges):,} are drawn."
    data = drawing.data | {"rows": edges} | ({"curves": pl.DataFrame(curves)} if curves else {})
    return Figure("Partial-correlation network", caption, drawing.chart(*[lines] * bool(curves)), data, COLUMNS)


def neighbourhood(results: Results) -> Figure | None:
    if not _has_network(results) or (edges := _edges(results)).is_empty():
        return None
    swapped = edges.rename({"disease": "disease_b", "disease_b": "disease", "label": "other", "other": "label"})
    both_ways = pl.concat([edges, swapped.select(edges.columns)]).sort(-pl.col("partial_r").abs(), "disease")
    nearest = both_ways.rename({"disease_b": "centre"}).group_by("centre", maintain_order=True).head(MOST_NEIGHBOURS)
    colours = {name: cluster_colour(cluster) for name, cluster in similar_order(results)["disease", "cluster"].rows()}
    drawing, spokes = Drawing(), []
    for (centre,), own in nearest.sort("centre", maintain_order=True).partition_by("centre", as_dict=True).items():
        drawing.common = {"centre": centre}
        n_lines = math.ceil(len(own) / 2)
        drawing.dot(0, 0, colours[centre], 160, tip=results.labels[centre])
        for place, edge in enumerate(own.to_dicts()):
            side, y = (1, -1)[place % 2], 22 * (place // 2 - (n_lines - 1) / 2)
            link = {"disease": edge["disease"], "tip": edge["label"]}
            drawing.dot(75 * side, y, colours[edge["disease"]], 70, **link)
            drawing.text(
                84 * side, y, f"{edge['partial_r']:z.2f}", "left" if side > 0 else "right", colour=MUTED, size=9
            )
            drawing.text(110 * side, y, edge["label"], "left" if side > 0 else "right", limit=228, **link)
            spokes.append(edge | {"x": 0, "y": 0, "x2": 75 * side, "y2": y})
    return Figure(
        "Neighbours in the network: {}",
        f"Its strongest partial correlations, up to {MOST_NEIGHBOURS}: the diseases whose biomarker profiles are like "
        f"its own, given all the others. {ABOUT_LINES} Colours are those of the map.",
        drawing.chart(_styled("rows").mark_rule().encode(x2="x2:Q", y2="y2:Q")),
        drawing.data | {"rows": pl.DataFrame(spokes)},
        {column: COLUMNS[column] for column in ("label", "partial_r", "stability")},
        by="centre",
        keyword="disease",
        names=results.labels,
    )
