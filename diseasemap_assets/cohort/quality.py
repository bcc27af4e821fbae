"""What a user should know about the data before trusting the results, and the baseline table."""

from collections.abc import Iterator

import polars as pl

from ..diseases.disease import SEXES
from ..rows import Rows
from ..sources.records import Records
from ..study import Release, Study, files_under
from ..terms import DAYS_PER_YEAR, is_yes_no, levels_of

PLAUSIBLE = {
    "height": (100, 250, "cm"),
    "bmi": (10, 90, "kg/m2"),
    "sbp": (50, 300, "mmHg"),
    "townsend": (-20, 20, "points"),
}
MISSING_CODES = [-9999.0, -999.0, -99.0, -9.0, -1.0, 999.0, 9999.0, 99999.0]
RECORD_COUNTS = {
    "n_records": "Diagnosis records of cohort members",
    "n_primary": "Records marked as primary",
    "n_undated": "Undated records (no date or a placeholder), taken as prevalent",
    "n_before_birth": "Records dated before birth, taken as prevalent",
    "n_after_follow_up": "Records dated after the end of follow-up, ignored",
    "n_repeated": "Duplicate records, counted once",
}


def findings_of(
    study: Study,
    release: Release,
    records: Records,
    quality: dict[str, int],
    variables: pl.DataFrame,
    withdrawn: frozenset[str],
) -> Rows:
    seen = records.findings
    roles = dict.fromkeys(files_under(release.data), "not used") | seen.files
    roles |= dict.fromkeys(release.validation_files(), "for validation")
    roles |= {release.file(name): "exposures to scan" for name in [study.settings.scan.exposures] if name}
    lists = study.withdrawal_files()
    roles = {
        path: role for path, role in roles.items() if path != release.settings_file and path.resolve() not in lists
    }
    unused = [path for path, role in roles.items() if role == "not used"]
    rows: list[tuple[str, str, int | None]] = [
        ("files", f"{path.name}: {role}", None) for path, role in roles.items() if path not in unused[10:]
    ]
    rows += [("files", f"{len(unused) - 10:,} more files are not used", None)] * (len(unused) > 10)
    rows += [("files", f"{path.name}: withdrawals", None) for path in lists]
    rows += [("settings", remark, None) for remark in seen.remarks]
    if withdrawn and not records.participants["person_id"].is_in(list(withdrawn)).any():
        rows.append(
            ("settings", "No withdrawn id is in this release: they were removed already, or the ids differ.", None)
        )
    rows += [("records", finding, quality[key]) for key, finding in RECORD_COUNTS.items()]
    rows += [("records", "Diagnoses with no participant, left out", records.diagnoses["person"].null_count())]
    rows += [("records", finding, n) for finding, n in seen.counts.items()]
    rows += [("variables", *finding) for values in variables.drop("member") for finding in _implausible(values)]
    return [{"position": i, "topic": topic, "finding": finding, "n": n} for i, (topic, finding, n) in enumerate(rows)]


def _implausible(values: pl.Series) -> Iterator[tuple[str, int]]:
    numbers = values.drop_nulls()
    if not values.dtype.is_numeric() or numbers.is_empty():
        return
    if values.name in PLAUSIBLE:
        low, high, unit = PLAUSIBLE[values.name]
        outside = numbers.filter(~numbers.is_between(low, high))
        hint = "; they look like metres" if values.name == "height" and outside.is_between(1, 2.5).any() else ""
        if len(outside):
            yield f"Implausible values of {values.name}, outside {low} to {high} {unit}{hint}", len(outside)
    elif len(others := numbers.filter(~numbers.is_in(MISSING_CODES))) not in (0, len(numbers)):
        suspects = numbers.filter(numbers.is_in(MISSING_CODES))
        if n := ((suspects > 2 * others.abs().max()) | ((suspects < 0) & (others >= 0).all())).sum():  # type: ignore[operator]
            yield f"Implausible values of {values.name} that look like codes for missing, such as -9 or 999", int(n)


def baseline_characteristics(members: pl.DataFrame, variables: pl.DataFrame) -> Rows:
    ages = members.select(
        entry_age=pl.col("entry_age_days") / DAYS_PER_YEAR,
        follow_up_years=(pl.col("exit_age_days") - pl.col("entry_age_days")) / DAYS_PER_YEAR,
        died=pl.col("has_died").cast(pl.Float64),
    )
    rows, position = [], 0
    for values in [*ages, *(values for values in variables.drop("member") if values.name not in ages.columns)]:
        if values.count() and is_yes_no(values):
            values = values.replace_strict({1.0: "yes", 0.0: "no"}, default=None)
        levels: list[str | None] = [*levels_of(values)] if values.dtype == pl.String and values.count() else [None]
        for level in ["yes"] if set(levels) <= {"yes", "no"} else levels:
            position += 1
            for sex in SEXES:
                own = values.filter(members["sex"] == sex)
                summary = (
                    {"n": (own == level).sum()} if level else {"n": own.count(), "mean": own.mean(), "sd": own.std()}
                )
                row = {
                    "position": position,
                    "variable": values.name,
                    "level": level,
                    "sex": sex,
                    "n_missing": own.null_count(),
                }
                rows.append(row | summary)
    return rows
