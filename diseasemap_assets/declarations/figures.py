"""A figure is one Altair chart and its data. The same definition gives the report, the previews and the files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
BLUE, ORANGE, GREEN, RED, SKY, PINK, INK, GREY = (
    "#0072B2 #E69F00 #009E73 #D55E00 #56B4E9 #CC79A7 #1f2933 #a8b0b8".split()
)
PALETTE = [BLUE, ORANGE, GREEN, RED, SKY, PINK, INK]
SHAPES = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross"]
ROWS = alt.NamedData("rows")
SEX_SCALE = alt.Scale(domain=["women", "men"], range=[RED, BLUE])
THEME = {
    "font": "Helvetica, Arial, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "title": {"anchor": "start", "fontSize": 15, "color": INK, "subtitleColor": "#a33d00", "offset": 10, "limit": 900},
    "axis": {
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "gridColor": "#eceff1",
        "labelLimit": 320,
    },
    "axisX": {"labelFlush": False},
    "axisXQuantitative": {"labelSeparation": 6},
    "legend": {
        "labelFontSize": 11,
        "titleFontWeight": "normal",
        "titleFontSize": 12,
        "labelLimit": 300,
        "titleLimit": 300,
    },
    "facet": {"spacing": 32},  # or the end labels of neighbouring axes run together
    "header": {"labelFontSize": 12, "labelLimit": 260},
    "range": {"category": PALETTE},
    "mark": {"aria": False},  # the caption and the tables speak for a figure; thousands of labelled marks would not
}


@dataclass(frozen=True)
class Figure:
    """The chart reads `data` by name. With `by`, it is a family: one figure for each value of that column."""

    title: str
    caption: str
    chart: Any
    data: Mapping[str, pl.DataFrame]
    by: str | None = None

    def template(self, is_simulated: bool) -> dict[str, Any]:
        """The Vega-Lite specification without its data."""
        title = {"text": self.title} | ({"subtitle": "Simulated data"} if is_simulated else {})
        return self.chart.to_dict(validate=False) | {"title": title, "config": THEME, "description": self.caption}

    def members(self) -> Iterator[tuple[str, dict[str, pl.DataFrame]]]:
        rounded = {
            name: frame.with_columns(pl.selectors.float().round_sig_figs(4)) for name, frame in self.data.items()
        }
        if self.by is None:
            yield "", rounded
        else:
            for (key,), rows in rounded["rows"].partition_by(self.by, as_dict=True, include_key=False).items():
                yield str(key), {"rows": rows}

    def specifications(self, is_simulated: bool) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each member, whole."""
        template = self.template(is_simulated)
        for key, data in self.members():
            title = template["title"] | {"text": self.title.replace("{}", key)}
            yield key, template | {"title": title, "datasets": {name: frame.to_dicts() for name, frame in data.items()}}


def diverging(field: str, title: str, limit: float) -> alt.Color:
    """Red above zero and blue below, saturated beyond `limit`."""
    scale = alt.Scale(scheme="redblue", reverse=True, domain=[-limit, limit], clamp=True)
    return alt.Color(
        f"{field}:Q", title=title, scale=scale, legend=alt.Legend(orient="top", gradientLength=180, tickCount=5)
    )


def typical_limit(values: pl.Series) -> float:
    return float(f"{max(values.abs().quantile(0.98) or 0, 0.01):.1g}")


def in_order(channel: Any, field: str, order: str, **options: Any) -> Any:
    """A categorical axis sorted by another column, so that no user's text enters the specification."""
    return channel(f"{field}:N", sort=alt.EncodingSortField(order, "min"), **({"title": None} | options))


def rule_at(**position: float) -> Any:
    """A dashed reference line at x= or y=."""
    encoding = {axis: alt.datum(value) for axis, value in position.items()}
    return alt.Chart().transform_aggregate(n="count()").mark_rule(color=GREY, strokeDash=[4, 3]).encode(**encoding)


def cluster_colour() -> pl.Expr:
    """Clusters also carry their numbers wherever they are drawn, so colours may repeat."""
    place_in_palette = (pl.col("cluster") - 1) % len(PALETTE)
    return place_in_palette.replace_strict(dict(enumerate(PALETTE)), default=GREY).alias("colour")


OWN_COLOUR = alt.Color("colour:N", scale=None)

SEX_COLOUR = alt.Color("sex:N", title=None, scale=SEX_SCALE, legend=alt.Legend(orient="top"))
SEX_SHAPE = alt.Shape("sex:N", title=None, scale=alt.Scale(domain=["women", "men"], range=["circle", "square"]))
