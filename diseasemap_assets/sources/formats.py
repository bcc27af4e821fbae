"""Every input format, by its name in `release.toml`."""

from .omop import OMOP
from .tables import TABLES
from .ukb import UKB

FORMATS = {
    "ukb": UKB,
    "tables": TABLES,
    "omop": OMOP,
}
