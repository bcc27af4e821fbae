"""A figure is one Altair chart and its data. The same definition gives the report, the previews and the files.

It is drawn at the size of a journal's page: one column or two. In its data, `disease`, `exposure` and `cluster_page`
make a mark a link, and `label`, `term` and `group` are their names in words.
"""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import altair as alt
import polars as pl

from .blocks import Kind

ONE_COLUMN, TWO_COLUMNS, TALLEST_PLOT = 336, 692, 760  # pixels: 89 mm, 183 mm, and a page less a title
LINKS: dict[str, tuple[str, Kind]] = {
    "label": ("disease", "disease"),
    "group": ("cluster_page", "cluster"),
    "term": ("exposure", "exposure"),
}
# By the least room that they need between 1 and 1.1, in pixels. Each has 1.
RATIO_TICKS = {
    50: [0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.2, 1.3, 1.5, 1.75, 2],
    18: [0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.25, 1.5, 2, 3, 4, 5],
    6: [0.03, 0.1, 0.2, 0.3, 0.5, 1, 1.5, 2, 3, 5, 10, 30],
    3: [0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30, 100],
    1.3: [0.001, 0.01, 0.1, 1, 10, 100, 1000],
}
# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
BLUE, ORANGE, GREEN, RED, SKY, PINK, INK, GREY = (
    "#0072B2 #E69F00 #009E73 #D55E00 #56B4E9 #CC79A7 #1f2933 #a8b0b8".split()
)
PALETTE = [BLUE, ORANGE, GREEN, RED, SKY, PINK]
RAMP = ["#0b5394", "#74add1", "#f7f7f7", "#f4a582", "#b2182b"]  # from the most negative to the most positive
MUTED = "#52606d"
SHAPES = ["circle", "square", "diamond", "triangle-up", "triangle-down"]
ROWS = alt.NamedData("rows")
SEX_SCALE = alt.Scale(domain=["women", "men"], range=[RED, BLUE])
_SMALL = {"labelFontSize": 10, "titleFontSize": 10, "titleFontWeight": "normal", "titleColor": INK, "labelColor": INK}
THEME = {
    "font": "Helvetica, Arial, sans-serif",
    "background": "white",
    "padding": 4,
    "view": {"stroke": None},
    "title": {
        "anchor": "start",
        "fontSize": 12,
        "color": INK,
        "subtitleColor": MUTED,
        "subtitleFontSize": 10,
        "offset": 8,
    },
    "axis": _SMALL | {"gridColor": "#eceff1", "labelLimit": 260, "labelPadding": 3},
    "axisX": {"labelFlush": False},
    "axisXQuantitative": {"labelSeparation": 6},
    "legend": _SMALL | {"labelLimit": 300, "titleLimit": 300, "orient": "top", "offset": 8, "gradientThickness": 9},
    "facet": {"spacing": 24},  # or the end labels of neighbouring axes run together
    "header": {"labelFontSize": 10, "labelLimit": 190},
    "range": {"category": PALETTE},
    "text": {"fontSize": 10, "color": INK},
    # A PDF holds a layer for each mark that has an opacity, but none for a fill that has.
    "circle": {"opacity": 1, "fillOpacity": 0.75},
    "aria": False,  # the caption and the table speak for a figure; thousands of labelled marks would not
}


@dataclass(frozen=True)
class Member:
    """One figure of a family, or the only one."""

    key: str
    name: str
    title: dict[str, list[str]]  # as Vega-Lite takes it
    suffix: str  # of its files' names


@dataclass(frozen=True)
class Figure:
    """The chart reads `data` by name. With `by`, it is a family: one figure for each value of that column."""

    title: str  # {} stands for a member's name
    caption: str
    chart: Any
    data: Mapping[str, pl.DataFrame]
    columns: Mapping[str, str]  # of `data["rows"]`, which is the source data, with their headings
    is_narrow: bool = False  # it takes one column
    by: str | None = None
    keyword: str | None = None  # by which `Atlas.figure` takes a member, if that is not `by`
    names: Mapping[str, str] = field(default_factory=dict)  # of members, in words
    details: Mapping[str, str] = field(default_factory=dict)  # under a member's title
    sorted_by: str | None = None  # the source data's order, if it is not that of the rows
    can_zoom: bool = False  # it has the parameters of `drawing.ZOOM`

    @property
    def width(self) -> int:
        return ONE_COLUMN if self.is_narrow else TWO_COLUMNS

    @cached_property
    def template(self) -> dict[str, Any]:
        """The Vega-Lite specification without its title and data."""
        return dict(self.chart.to_dict(validate=False) | {"config": THEME})

    @cached_property
    def rounded(self) -> dict[str, pl.DataFrame]:
        return {name: frame.with_columns(pl.selectors.float().round_sig_figs(4)) for name, frame in self.data.items()}

    @cached_property
    def keys(self) -> dict[str, None]:
        """Of its members: in the order of `names`, and then of the rows."""
        present = dict.fromkeys(map(str, self.data["rows"][self.by].unique(maintain_order=True)) if self.by else [""])
        return dict.fromkeys(key for key in self.names if key in present) | present

    def members(self, is_simulated: bool) -> dict[str, Member]:
        members, suffixes = {}, set()
        for number, key in enumerate(self.keys, 1):
            name = self.names.get(key, key)
            subtitle = " ".join(filter(None, [self.details.get(key), "Simulated data." * is_simulated]))
            title = {"text": textwrap.wrap(self.title.replace("{}", name), self.width // 7, max_lines=3)}
            title |= {"subtitle": textwrap.wrap(subtitle, self.width // 6)} if subtitle else {}
            suffix = f"_{re.sub('[^a-z0-9]+', '_', key.lower()).strip('_')[:60] or number}" if self.by else ""
            while suffix in suffixes:
                suffix += f"_{number}"
            suffixes.add(suffix)
            members[key] = Member(key, name, title, suffix)
        return members

    def data_of(self, member: Member) -> dict[str, pl.DataFrame]:
        return {
            name: frame.filter(pl.col(self.by).cast(pl.String) == member.key).drop(self.by)
            if self.by and self.by in frame.columns
            else frame
            for name, frame in self.rounded.items()
        }

    def specification(self, member: Member) -> dict[str, Any]:
        drawn = {name: frame for name, frame in self.data_of(member).items() if self.draws(name)}
        return self.template | {"title": member.title, "datasets": {name: drawn[name].to_dicts() for name in drawn}}

    def draws(self, dataset: str) -> bool:
        return repr({"name": dataset}) in repr(self.template)

    def source_data(self, member: Member) -> pl.DataFrame:
        rows = self.data_of(member)["rows"]
        in_order = rows.sort(self.sorted_by, maintain_order=True) if self.sorted_by else rows
        return in_order.select(pl.col(column).alias(heading) for column, heading in self.columns.items())


def tooltips(columns: Mapping[str, str]) -> list[alt.Tooltip]:
    return [alt.Tooltip(f"{column}:N", title=heading) for column, heading in columns.items()]


def diverging(field: str, title: str, limit: float, is_bound: bool = False, **placing: Any) -> alt.Color:
    """Red above zero and blue below, saturated beyond `limit`. The legend says so, unless no value can pass it."""
    stops = [limit * share for share in (-1, -0.5, 0, 0.5, 1)]
    scale = alt.Scale(domain=stops, range=RAMP, interpolate="rgb", clamp=True)
    if not is_bound:
        placing["labelExpr"] = f"(datum.value <= {-limit} ? '≤' : datum.value >= {limit} ? '≥' : '') + datum.label"
    legend = alt.Legend(gradientLength=180, values=stops, format=".3~g", direction="horizontal", **placing)
    return alt.Color(f"{field}:Q", title=title, scale=scale, legend=legend)


def ratio_axis(field: str, title: str, padding: int = 10) -> alt.X:
    """Ratios, on a log scale."""
    pixels_for_a_tenth = "scale('x', 1.1) - scale('x', 1)"
    choices = "".join(f"{pixels_for_a_tenth} > {pixels} ? {ticks} : " for pixels, ticks in RATIO_TICKS.items())
    axis = alt.Axis(values=alt.expr(f"{choices}[1e-4, 0.01, 1, 100, 1e4]"), format="~g", labelOverlap=False, grid=False)
    return alt.X(f"{field}:Q", title=title, scale=alt.Scale(type="log", nice=False, padding=padding), axis=axis)


def typical_limit(values: pl.Series) -> float:
    return float(f"{max(values.abs().quantile(0.98) or 0, 0.01):.1g}")


def in_order(channel: Any, field: str, order: str, **options: Any) -> Any:
    """A categorical axis sorted by another column, so that no user's text enters the specification."""
    return channel(f"{field}:N", sort=alt.EncodingSortField(order, "min"), **({"title": None} | options))


def rule_at(**position: float) -> Any:
    """A dashed reference line at x= or y=."""
    encoding = {axis: alt.datum(value) for axis, value in position.items()}
    return alt.Chart().transform_aggregate(n="count()").mark_rule(color=GREY, strokeDash=[4, 3]).encode(**encoding)


def cluster_colour(cluster: int | None) -> str:
    """Clusters also carry their numbers wherever they are drawn, so colours may repeat."""
    return GREY if cluster is None else PALETTE[(cluster - 1) % len(PALETTE)]


SEX_COLOUR = alt.Color("sex:N", title=None, scale=SEX_SCALE)
SEX_SHAPE = alt.Shape("sex:N", title=None, scale=alt.Scale(domain=["women", "men"], range=["circle", "square"]))
