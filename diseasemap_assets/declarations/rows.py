"""What the methods return: rows, which a table's schema then checks and types."""

from typing import Any

Row = dict[str, Any]
Rows = list[Row]
