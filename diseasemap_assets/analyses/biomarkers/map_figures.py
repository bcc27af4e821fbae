"""The figures of the map and its clusters."""

import re
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import polars as pl

from diseasemap_assets.declarations.drawing import CHARACTER_WIDTH, OWN_COLOUR, ZOOM, Drawing
from diseasemap_assets.declarations.figures import (
    BLUE,
    INK,
    MUTED,
    ROWS,
    SHAPES,
    TALLEST_PLOT,
    Figure,
    cluster_colour,
    diverging,
    tooltips,
    typical_limit,
)
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.modelling.cluster_names import NAMING_RULE
from diseasemap_assets.modelling.cluster_views import map_group
from diseasemap_assets.stats.arrays import Array

from .map_layout import SIZE, apart, label_places, spacing_for
from .profiles import cluster_labels, clusters_of, mapped_profiles

MOST_IN_PAIRS, MOST_FULL_LABELS = 4, 24
LABEL_CHARACTERS, LABEL_LINE = 28, 11.5
ROOM_FOR_A_CODE, ROOM_FOR_A_NAME = 28, 80  # pixels between points


class Label(NamedTuple):
    """Of a cluster, or of a disease that is in none."""

    points: Array
    choices: list[list[str]]  # of lines, the fullest first. One that starts with a space is not a cluster's name
    colour: str
    link: dict[str, Any]


def _shortened(text: str) -> str:
    return f" {text[: LABEL_CHARACTERS - 1]}…" if len(text) > LABEL_CHARACTERS else f" {text}"


def _has_room(results: Results, n_more: int = 0) -> bool:
    return len(clusters_of(results)) + n_more <= MOST_FULL_LABELS


def _labels(results: Results, rows: pl.DataFrame) -> Iterator[Label]:
    for cluster in sorted(clusters_of(results).values(), key=lambda cluster: -len(cluster.diseases)):
        kept_together = re.sub(r"(?<![,:]) ", "\u00a0", cluster.label)  # so that a line ends between two effects
        name = textwrap.wrap(kept_together, LABEL_CHARACTERS, break_long_words=False, break_on_hyphens=False)
        with_example = [*name, _shortened(results.labels[cluster.diseases[0]])]
        choices = [with_example] * _has_room(results) + [name, [str(cluster.number)]]
        points = rows.filter(cluster=cluster.number)["x", "y"].to_numpy()
        yield Label(
            points, choices, cluster_colour(cluster.number), {"cluster_page": cluster.page, "tip": cluster.label}
        )
    alone = rows.filter(pl.col("cluster").is_null())
    if _has_room(results, len(alone)):
        for disease, label, x, y in alone["disease", "label", "x", "y"].rows():
            choices = [[_shortened(label)], [_shortened(disease)]]
            yield Label(np.array([[x, y]]), choices, cluster_colour(None), {"disease": disease, "tip": label})


def _draw_labels(labels: list[Label], points: Array) -> Drawing:
    def size(lines: list[str]) -> Array:
        return np.array([1.05 * CHARACTER_WIDTH * max(map(len, lines)), LABEL_LINE * len(lines)])

    drawing = Drawing()
    places = label_places(points, [each.points for each in labels], [list(map(size, each.choices)) for each in labels])
    for label, (middle, choice) in zip(labels, places, strict=True):
        lines, half = label.choices[choice], size(label.choices[choice]) / 2
        on_its_edge = np.clip(label.points, middle - half, middle + half)
        nearest = np.hypot(*(label.points - on_its_edge).T).argmin()
        (x, y), (x2, y2) = label.points[nearest], on_its_edge[nearest]
        drawing.line(x, y, x2, y2, label.colour, 0.8)
        for place, line in enumerate(lines):
            style: dict[str, Any] = {"colour": MUTED} if line.startswith(" ") else {"weight": "bold"}
            y = middle[1] - half[1] + (place + 0.5) * LABEL_LINE
            drawing.text(float(middle[0]), float(y), line.strip(), "center", **style, **label.link)
    return drawing


def disease_map(results: Results) -> Figure | None:
    if not (summary := results.row("map_summary")):
        return None
    noun, clusters = map_group(results), clusters_of(results)
    stability = results["disease_stability"].filter(atlas="biomarkers").select("disease", "stability")
    rows = results.labelled(results["biomarker_clusters"]).join(stability, "disease", "left", maintain_order="left")
    points = apart(rows["x", "y"].to_numpy())
    numbers = rows["cluster"].to_list()
    rows = rows.rename({"x": "umap_1", "y": "umap_2"}).with_columns(
        x=points[:, 0],
        y=points[:, 1],
        colour=pl.Series(map(cluster_colour, numbers)),
        shape=pl.Series([SHAPES[(number or 0) % len(SHAPES)] for number in numbers]),
        group=pl.Series([number and clusters[number].label for number in numbers], dtype=pl.String),
        cluster_page=pl.Series([number and clusters[number].page for number in numbers], dtype=pl.String),
    )
    columns = {"label": "Disease", "group": noun.title(), "stability": "Stability"}
    labels = _draw_labels(list(_labels(results, rows)), points)
    layers = [
        layer.transform_filter("zoom < 2") for layer in labels.layers(clip=True, opacity=alt.expr("found ? 0.35 : 1"))
    ]
    layers += _points(spacing_for(len(rows)), columns)
    width, height = SIZE.tolist()
    parameters = [alt.param(name, value) for name, value in zip(ZOOM, (1, width / 2, height / 2, ""), strict=True)]
    chart = alt.layer(*layers, width=width, height=height, view=alt.ViewBackground(stroke="#d9dfe5"))
    caption = (
        "Each point is a disease, near those with similar biomarkers (UMAP; Murad and Melamud, Fig. 4), and moved just "
        "enough to be seen."
    )
    if clusters:
        caption += f" Grey ones are in no {noun}." * (None in numbers)
        caption += f" Distances between {noun}s mean nothing. {NAMING_RULE}"
        caption += " Under it is the commonest disease." * _has_room(results)
        caption += f" {summary['verdict']}" * (not summary["is_better_than_null"])
    columns |= {"umap_1": "UMAP 1", "umap_2": "UMAP 2"}
    data = labels.data | {"rows": rows}
    return Figure("The map of diseases", caption, chart.add_params(*parameters), data, columns, can_zoom=True)


def _points(spacing: float, columns: dict[str, str]) -> list[alt.Chart]:
    """The diseases, their names once there is room for them, and a ring round what the reader asked to find."""
    # Not under the names x and y, as each change of view would then start from the last one's places.
    seen_at = {
        "seen_x": "(datum.x - middle_x) * zoom + width / 2",
        "seen_y": "(datum.y - middle_y) * zoom + height / 2",
    }
    base = alt.Chart(ROWS).transform_calculate(**seen_at)
    base = base.encode(alt.X("seen_x:Q", scale=None), alt.Y("seen_y:Q", scale=None), tooltip=tooltips(columns))
    size = f"pow({0.8 * spacing:.1f}, 2) * min(zoom, 2)"
    points = base.mark_point(filled=True, opacity=1, size=alt.expr(size), clip=True)
    room = f"zoom * {spacing:.1f}"
    names = (
        base.transform_filter(f"{room} >= {ROOM_FOR_A_CODE}")
        .transform_calculate(name=f"{room} >= {ROOM_FOR_A_NAME} ? datum.label : datum.disease")
        .mark_text(fontSize=9, dy=14, limit=alt.expr(f"{room} - 3"), clip=True)
    )
    ring = base.transform_filter("datum.disease === found || datum.cluster_page === found").mark_point(
        stroke=INK, strokeWidth=2, opacity=1, size=alt.expr(f"2.2 * {size}"), clip=True
    )
    found = base.transform_filter("datum.disease === found")
    above: dict[str, Any] = {"fontSize": 11, "fontWeight": "bold", "dy": -17, "limit": 260, "clip": True}
    above["align"] = alt.expr("datum.seen_x < 130 ? 'left' : datum.seen_x > width - 130 ? 'right' : 'center'")
    return [
        points.encode(OWN_COLOUR, alt.Shape("shape:N", scale=None)),
        names.encode(text="name:N"),
        ring,
        found.mark_text(stroke="white", strokeWidth=5, strokeJoin="round", **above).encode(text="label:N"),
        found.mark_text(**above).encode(text="label:N"),
    ]


def _clustered_profiles(results: Results) -> pl.DataFrame:
    members = results["biomarker_clusters"].drop_nulls("cluster").select("disease", "cluster")
    rows = mapped_profiles(results).join(members, on="disease").sort("cluster", "disease", "biomarker")
    return results.titled(results.labelled(rows), "biomarker").drop("biomarker")


def cluster_profiles(results: Results) -> Figure | None:
    if (rows := _clustered_profiles(results)).is_empty():
        return None
    columns = {"label": "Disease", "term": "Biomarker", "log_hr": "Log hazard ratio per SD"}
    most_diseases = max(len(cluster.diseases) for cluster in clusters_of(results).values())
    step = max(9, min(13, (TALLEST_PLOT - 100) / most_diseases))
    chart = (
        alt.Chart(ROWS, width=min(20 * rows["term"].n_unique(), 500), height=alt.Step(step))
        .mark_rect(stroke="white", strokeWidth=0.5)
        .encode(
            alt.X(
                "term:N",
                title=None,
                sort=alt.EncodingSortField("log_hr", "mean"),
                axis=alt.Axis(labelAngle=-90, labelFontSize=8.5, labelLimit=150, ticks=False),
            ),
            alt.Y("label:N", title=None, axis=alt.Axis(labelLimit=175, labelFontSize=9, ticks=False)),
            diverging("log_hr", columns["log_hr"], typical_limit(rows["log_hr"])),
            tooltip=tooltips(columns),
        )
    )
    return Figure(
        f"Profiles of {map_group(results)} {{}}",
        "Each disease's profile, with biomarkers ordered by their mean (Murad and Melamud, Fig. 5A).",
        chart,
        {"rows": rows},
        columns,
        by="cluster",
        names=cluster_labels(results),
    )


def cluster_pairs(results: Results) -> Figure | None:
    commonest = [name for cluster in clusters_of(results).values() for name in cluster.diseases[:MOST_IN_PAIRS]]
    rows = _clustered_profiles(results).filter(pl.col("disease").is_in(commonest))
    pairs = rows.join(rows, on=["cluster", "exposure", "term"]).filter(pl.col("disease") < pl.col("disease_right"))
    if pairs.is_empty():
        return None
    r = pl.corr("log_hr", "log_hr_right").over("disease", "disease_right").round(2)
    pairs = pairs.select(
        "cluster", "exposure", "term", r=r, x="log_hr", y="log_hr_right", across="label", up="label_right"
    )
    columns = {
        "term": "Biomarker",
        "across": "Disease across",
        "x": "Its log HR",
        "up": "Disease up",
        "y": "Its own log HR",
    }
    x = alt.X("x:Q", title="Log hazard ratio per SD", axis=alt.Axis(tickCount=4))
    y = alt.Y("y:Q", title="Log hazard ratio per SD", axis=alt.Axis(tickCount=4))
    heading = "'Across: ' + datum.across + '\\n' + 'Up: ' + datum.up + '\\n' + 'r = ' + format(datum.r, '.2f')"
    header = alt.Header(labelExpr="split(datum.value, '\\n')", labelLimit=185, labelFontSize=9, labelAnchor="start")
    chart = (
        alt.Chart(ROWS, width=185, height=150)
        .transform_calculate(pair=heading)
        .mark_circle(size=20, color=BLUE)
        .encode(x, y, alt.Facet("pair:N", title=None, header=header, columns=3), tooltip=tooltips(columns))
    )
    caption = (
        f"One dot for each biomarker, for pairs among the {map_group(results)}'s {MOST_IN_PAIRS} commonest diseases "
        "(Murad and Melamud, Fig. 5B)."
    )
    data = {"rows": pairs.sort("cluster", "across", "up", "term")}
    title = f"Pairs within {map_group(results)} {{}}"
    return Figure(title, caption, chart, data, columns, by="cluster", names=cluster_labels(results))
