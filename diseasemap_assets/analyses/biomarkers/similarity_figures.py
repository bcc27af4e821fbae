"""The figures of how alike the profiles are."""

import base64
import io

import altair as alt
import numpy as np
import polars as pl
from PIL import Image, ImageColor

from diseasemap_assets.declarations.drawing import AT, Drawing
from diseasemap_assets.declarations.figures import RAMP, ROWS, Figure, diverging, tooltips
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.modelling.cluster_figures import label_bands
from diseasemap_assets.modelling.cluster_views import map_group
from diseasemap_assets.stats.arrays import Array

from .profiles import cluster_labels, clusters_of, similar_order

SIDE, MOST_NAMED, MOST_NAMED_IN_A_CLUSTER, FEWEST_PIXELS = 420, 42, 46, 1600
COLOUR = diverging("r", "Pearson correlation", 1, is_bound=True)
COLUMNS = {"label": "Disease", "other": "Other disease", "r": "Correlation"}


def _ordered_pairs(results: Results) -> pl.DataFrame:
    """Every pair in both orders, and each disease with itself."""
    order = similar_order(results)
    itself = order.select(disease_a="disease", disease_b="disease", r=1.0)
    pairs = pl.concat([results["biomarker_correlations"].select(itself.columns), itself])
    of_other = order.select(disease_b="disease", other="label", other_place="place", other_cluster="cluster")
    return (
        order.join(pairs, left_on="disease", right_on="disease_a")
        .join(of_other, "disease_b")
        .sort("place", "other_place")
    )


def _as_picture(matrix: Array) -> str:
    """Tens of thousands of cells are one image, which draws at once and keeps a PDF small."""
    channels = np.array([ImageColor.getrgb(colour) for colour in RAMP]).T
    pixels = np.stack([np.interp(matrix, np.linspace(-1, 1, len(RAMP)), channel) for channel in channels], axis=-1)
    side = len(matrix) * max(1, FEWEST_PIXELS // len(matrix))  # as some viewers would blur a small one
    picture = Image.fromarray(pixels.round().astype(np.uint8)).resize((side, side), Image.Resampling.NEAREST)
    picture.save(file := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def correlations(results: Results) -> Figure | None:
    if results["biomarker_correlations"].is_empty():
        return None
    order, pairs, clusters, drawing = similar_order(results), _ordered_pairs(results), clusters_of(results), Drawing()
    is_named = len(order) <= MOST_NAMED
    step = min(24, max(9, 280 / len(order))) if is_named else SIDE / len(order)
    side = step * len(order)
    for (number,), own in order.drop_nulls("cluster").partition_by("cluster", as_dict=True).items():
        start, end, cluster = own["place"][0] * step, (own["place"][-1] + 1) * step, clusters[number]
        drawing.box(start, start, end, end, "transparent", "black", cluster_page=cluster.page, tip=cluster.label)
    if is_named:
        for place, disease, label in order["place", "disease", "label"].rows():
            link, middle = {"disease": disease, "tip": label, "size": 8.5}, (place + 0.5) * step
            drawing.text(-3, middle, label, "right", limit=140, **link)
            drawing.text(middle, side + 3, disease, "right", angle=270, limit=80, **link)
    room = 675 - side - 28 - 143 * is_named
    label_bands(drawing, results, clusters, order["cluster"].to_list(), side + 3, step, int(room))

    image = pl.DataFrame({"url": [_as_picture(pairs["r"].to_numpy().reshape(len(order), -1))], "x": 0, "y": 0, "r": 0})
    base = alt.Chart(alt.NamedData("image")).encode(*AT)
    picture = base.mark_image(width=side, height=side, align="left", baseline="top", smooth=False).encode(url="url:N")
    legend = base.mark_point(size=0, opacity=1).encode(COLOUR)
    by = f"{map_group(results)}, and then by average linkage" if clusters else "average linkage"
    caption = (
        f"Correlations between the profiles of {len(order)} diseases, ordered by {by} (Murad and Melamud, Fig. 3a)."
    )
    once_each = pairs.filter(pl.col("place") < pl.col("other_place")).sort("r", descending=True, maintain_order=True)
    data = drawing.data | {"image": image, "rows": once_each.select("disease", "label", "other", pl.col("r").round(2))}
    return Figure("Similarity of biomarker profiles", caption, drawing.chart(legend, picture), data, COLUMNS)


def cluster_correlations(results: Results) -> Figure | None:
    if not (clusters := clusters_of(results)) or results["biomarker_correlations"].is_empty():
        return None
    shown = [name for cluster in clusters.values() for name in cluster.diseases[:MOST_NAMED_IN_A_CLUSTER]]
    rows = _ordered_pairs(results).filter(
        pl.col("cluster") == pl.col("other_cluster"), pl.col("disease").is_in(shown), pl.col("disease_b").is_in(shown)
    )
    largest = rows.group_by("cluster").agg(pl.n_unique("disease"))["disease"].to_numpy().max(initial=1)
    step = alt.Step(float(np.clip(420 / largest, 9, 20)))
    chart = (
        alt.Chart(ROWS, width=step, height=step)
        .mark_rect(stroke="white", strokeWidth=0.5)
        .encode(
            alt.X("disease_b:N", title=None, sort=None, axis=alt.Axis(labelFontSize=9, labelLimit=90, ticks=False)),
            alt.Y("label:N", title=None, sort=None, axis=alt.Axis(labelFontSize=9, labelLimit=250, ticks=False)),
            COLOUR,
            tooltip=tooltips(COLUMNS),
        )
    )
    caption = "Correlations between its members' biomarker profiles."
    if largest == MOST_NAMED_IN_A_CLUSTER:
        caption += f" At most the {largest} commonest are drawn."
    data = {"rows": rows.select("cluster", "disease", "disease_b", "label", "other", pl.col("r").round(2))}
    title = f"Similarity within {map_group(results)} {{}}"
    return Figure(title, caption, chart, data, COLUMNS, by="cluster", names=cluster_labels(results))


def correlation_nulls(results: Results) -> Figure | None:
    rows = results["correlation_nulls"].with_columns(pl.col("profiles").str.replace_all("_", " "))
    if rows.is_empty():
        return None
    chart = (
        alt.Chart(ROWS, width=270, height=190)
        .mark_line(strokeWidth=2)
        .encode(
            alt.X("r:Q", title="Correlation"),
            alt.Y("share_at_least:Q", title="Share of pairs at or above it", axis=alt.Axis(format="%")),
            alt.Color("profiles:N", title=None, legend=alt.Legend(columns=2)),
            alt.StrokeDash("profiles:N", title=None),
        )
    )
    caption = (
        "Shuffling within a biomarker keeps what all diseases share, so only an excess over that curve is specific "
        "similarity."
    )
    columns = {"profiles": "Profiles", "r": "Correlation", "share_at_least": "Share of pairs at or above it"}
    return Figure("Correlations against two nulls", caption, chart, {"rows": rows}, columns, is_narrow=True)
