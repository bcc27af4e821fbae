"""Packs the figures' data for the page, which unpacks a figure's only when it is drawn.

Each column is its distinct values, which stay readable in the file, and the compressed place of each row's value among
them. A column that several figures share is stored once.
"""

import base64
import gzip
from typing import Any

import numpy as np
import polars as pl

from diseasemap_assets.declarations.figures import LINKS, Figure
from diseasemap_assets.declarations.results import Results

MOST_ROWS_IN_A_PAGE = 3000  # of the source data of a figure that does not draw it


class Packer:
    def __init__(self) -> None:
        self.columns: list[dict[str, Any]] = []
        self._numbers: dict[tuple[bytes, str], int] = {}

    def frame(self, frame: pl.DataFrame) -> dict[str, int]:
        """The number of each column."""
        return {column.name: self._column(column) for column in frame}

    def _column(self, column: pl.Series) -> int:
        column = column.fill_nan(None) if column.dtype.is_float() else column
        values = column.unique(maintain_order=True)
        width = np.min_scalar_type(len(values)).newbyteorder("<")
        numbered = values.to_frame("value").with_row_index("place")
        places = column.to_frame("value").join(numbered, "value", "left", nulls_equal=True, maintain_order="left")
        raw = places["place"].to_numpy().astype(width).tobytes()
        identity = (raw, repr(values.to_list()))
        if identity not in self._numbers:
            self._numbers[identity] = len(self.columns)
            packed = base64.b64encode(gzip.compress(raw, 4, mtime=0)).decode()
            self.columns.append({"values": values.to_list(), "width": width.itemsize, "places": packed})
        return self._numbers[identity]


def packed_figures(figures: dict[str, Figure], results: Results) -> dict[str, Any]:
    packer = Packer()
    packed = {name: _figure(figure, packer, results.is_simulated) for name, figure in figures.items()}
    return {"figures": packed, "columns": packer.columns, "links": LINKS, "isSimulated": results.is_simulated}


def _figure(figure: Figure, packer: Packer, is_simulated: bool) -> dict[str, Any]:
    data, n_rows = dict(figure.rounded), len(figure.data["rows"])
    if not figure.draws("rows") and not figure.by:
        data["rows"] = data["rows"].head(MOST_ROWS_IN_A_PAGE)
    return {
        "template": figure.template,
        "caption": figure.caption,
        "by": figure.by,
        "keyword": figure.keyword or figure.by,
        "members": [[each.key, each.name, each.title, each.suffix] for each in figure.members(is_simulated).values()],
        "datasets": {name: packer.frame(frame) for name, frame in data.items()},
        "columns": list(figure.columns.items()),
        "sortedBy": figure.sorted_by,
        "nLeftOut": n_rows - len(data["rows"]),
        "isNarrow": figure.is_narrow,
        "canZoom": figure.can_zoom,
    }
