"""Decides which field a column holds, where it is named by a title that several UK Biobank fields share."""

import re

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.blood_tests import BLOOD_TESTS
from diseasemap_assets.sources.files.headers import plain
from diseasemap_assets.sources.files.tabular import Table

from .fields import Column, describe, is_by_number, parse_column

# The serum tests whose titles the NMR and dietary fields also use, and titles that only those groups have.
SHARED_WITH = {
    "nmr": {BLOOD_TESTS[name].field for name in ("albumin", "apob", "creatinine", "glucose", "hdl")},
    "diet": {BLOOD_TESTS[name].field for name in ("calcium", "cholesterol", "glucose", "vitamin_d")},
}
OWN_TITLES = {
    "nmr": r"(total_cholesterol|v?ldl_cholesterol|glycoprotein_acetyls|apolipoprotein_a1|lactate|citrate|alanine)",
    "diet": r"(energy|protein|fat|carbohydrate|total_sugars|englyst_\w*fibre|iron|vitamin_c|folate|magnesium)",
}
SERUM_ONLY = {test.field for test in BLOOD_TESTS.values() if test.field >= 30600} - set().union(*SHARED_WITH.values())
NMR_SPELLING = "HDL Cholesterol"  # the serum field's title has a small c
# The medians that a serum test can have in UK Biobank's units, where the other field's is far outside them.
SERUM_MEDIANS = {
    BLOOD_TESTS[name].field: limits
    for name, limits in {
        "calcium": (1, 4),
        "cholesterol": (2, 10),
        "creatinine": (20, 300),
        "vitamin_d": (15, 200),
        "glucose": (2, 12),
    }.items()
}


def columns_by_field(table: Table) -> dict[Column, list[str]]:
    """The columns that could hold each field. One that gives the field's id wins over any with only a title."""
    columns: dict[Column, list[str]] = {}
    for name in table.columns:
        # R and pandas number the second of two equal names.
        repeated = re.fullmatch(r"(.*Instance.\d)\.+\d+", name, re.IGNORECASE)
        if column := parse_column(repeated[1] if repeated else name):
            columns.setdefault(column, []).append(name)
    others = _fields_of_other_groups(table)
    has_serum_tests = any(column.field in SERUM_ONLY for column in columns)
    for column, names in columns.items():
        is_other_group = column.field in others and not has_serum_tests
        titled = [name for name in names if not is_other_group and not name.startswith(NMR_SPELLING)]
        columns[column] = [name for name in names if is_by_number(name)] or titled
        for name in set(names) - set(columns[column]):
            table.set_aside(name)
    return {column: names for column, names in columns.items() if names}


def require_one_meaning(table: Table, column: Column, names: list[str]) -> None:
    """Refuse a wanted column whose title could be another field's."""
    if is_by_number(names[0]):
        return
    is_spelled_apart = column.field == BLOOD_TESTS["hdl"].field and names[0].startswith(BLOOD_TESTS["hdl"].title)
    if len(names) > 1 or (column.field in _fields_of_other_groups(table) and not is_spelled_apart):
        raise _ambiguous(table, column, names[0], "has a title that more than one UK Biobank field has")


def require_serum_values(table: Table, column: Column, name: str, values: pl.Series) -> None:
    if column.field in SERUM_MEDIANS and "instance" in plain(name) and values.dtype.is_float() and values.count():
        low, high = SERUM_MEDIANS[column.field]
        if not pl.select(pl.lit(values).median().is_between(low, high)).item():
            raise _ambiguous(table, column, name, "holds values like those of the NMR or dietary field of that title")


def _fields_of_other_groups(table: Table) -> set[int]:
    """The serum fields whose titles belong also to a group of fields that this table has."""
    titles = [plain(name) for name in table.columns]
    return {
        field
        for group, own in OWN_TITLES.items()
        if any(re.fullmatch(rf"(participant_)?{own}_instance_\d", title) for title in titles)
        for field in SHARED_WITH[group]
    }


def _ambiguous(table: Table, column: Column, name: str, problem: str) -> StudyError:
    return StudyError(
        f"{table.path}: the column {name} {problem}. Export with field ids as headers, or give the name "
        f"p{column.field}_i{column.instance} to the column that is {describe(column.field)}. If none is, remove it."
    )
