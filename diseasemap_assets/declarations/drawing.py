"""Figures that are laid out here and not by scales, such as trees and flow charts. Places are in pixels."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression

from .figures import INK
from .rows import Rows

LINE_HEIGHT, CHARACTER_WIDTH = 12, 5.2  # of 10-pixel text, the second on average
AT = (alt.X("x:Q", scale=None), alt.Y("y:Q", scale=None))
OWN_COLOUR = alt.Color("colour:N", scale=None)
# What the page's controls set: the magnification, the point in the middle, and the disease or cluster to mark.
ZOOM = ("zoom", "middle_x", "middle_y", "found")


def _own(field: str) -> Any:
    return alt.expr(f"datum.{field}")


class Drawing:
    """Marks, each with any further columns, such as a `tip`, a link, or the member of a family that it is in."""

    def __init__(self) -> None:
        self._marks: dict[str, Rows] = defaultdict(list)
        self.common: dict[str, Any] = {}  # columns that every further mark gets

    def _add(self, kind: str, more: dict[str, Any], **mark: Any) -> None:
        self._marks[kind].append(mark | more | self.common)

    def line(self, x: float, y: float, x2: float, y2: float, colour: str = INK, width: float = 1, **more: Any) -> None:
        self._add("lines", more, x=x, y=y, x2=x2, y2=y2, colour=colour, width=width)

    def box(self, x: float, y: float, x2: float, y2: float, fill: str, edge: str | None = None, **more: Any) -> None:
        self._add("boxes", more, x=x, y=y, x2=x2, y2=y2, fill=fill, edge=edge)

    def dot(self, x: float, y: float, colour: str = INK, size: float = 30, shape: str = "circle", **more: Any) -> None:
        self._add("dots", more, x=x, y=y, colour=colour, size=size, shape=shape)

    def text(self, x: float, y: float, text: str, align: str = "left", **more: Any) -> None:
        """`more` may set its colour, size, weight, angle, and the limit of its width."""
        usual = {"colour": INK, "size": 10, "weight": "normal", "angle": 0, "limit": 0}
        self._add("texts", usual | more, x=x, y=y, text=text, align=align)

    @property
    def data(self) -> dict[str, pl.DataFrame]:
        return {kind: pl.DataFrame(marks, infer_schema_length=None) for kind, marks in self._marks.items()}

    def layers(self, **options: Any) -> list[alt.Chart]:
        def base(kind: str) -> alt.Chart:
            return alt.Chart(alt.NamedData(kind)).encode(*AT)

        options |= {"tooltip": _own("tip")}
        ends: dict[str, Any] = {"x2": "x2:Q", "y2": "y2:Q"}
        of_text = {name: _own(name) for name in ("align", "angle", "limit")}
        of_text |= {"fontSize": _own("size"), "fontWeight": _own("weight"), "color": _own("colour")}
        of_dot = {"color": _own("colour"), "size": _own("size"), "shape": _own("shape"), "opacity": 1}
        layers = {
            "lines": base("lines").mark_rule(color=_own("colour"), strokeWidth=_own("width"), **options).encode(**ends),
            "boxes": base("boxes").mark_rect(fill=_own("fill"), stroke=_own("edge"), **options).encode(**ends),
            "dots": base("dots").mark_point(filled=True, **(of_dot | options)),
            "texts": base("texts").mark_text(**of_text, **options).encode(text="text:N"),
        }
        return [layer for kind, layer in layers.items() if kind in self._marks]

    def chart(self, *beneath: alt.Chart) -> Any:
        """It is as large as its marks."""
        return alt.layer(*beneath, *self.layers(), width=1, height=1)


def spread(wanted: Sequence[float], gap: float, low: float, high: float) -> list[float]:
    """The places nearest to those wanted, which are in order, that are `gap` apart and between the limits."""
    steps = gap * np.arange(len(wanted))
    starts = isotonic_regression(np.asarray(wanted) - steps).x
    return list(np.clip(starts, low, max(low, high - steps[-1])) + steps)
