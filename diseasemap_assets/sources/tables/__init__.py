"""Any cohort, as plain tables."""

from diseasemap_assets.sources.format import Format

from .reader import read_tables
from .settings import TablesSettings

TABLES = Format(TablesSettings, read_tables)
