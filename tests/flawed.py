"""A small clean cohort, and what is read from it once a flaw of real files is put in."""

from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from support import cohort_of, records_of, write_files

N_PEOPLE, END = 400, date(2022, 1, 1)
SETTINGS = """
[risk_factors]
covariates = ["bmi", "chol", "diabetes", "smoking"]
position = "any"
[biomarkers]
enabled = false
"""


def _clean():
    random = np.random.default_rng(0)
    people, diagnoses = [], []
    for i in range(N_PEOPLE):
        entry = date(2008, 1, 1) + timedelta(i)
        death = entry + timedelta(2000 + i) if i % 10 == 9 else None
        person = {"person_id": f"{i + 1:06}", "sex": "FM"[i % 2], "birth_date": date(1940 + i % 23, 7, 1)}
        person |= {"entry_date": entry, "exit_date": death or END, "death_date": death}
        person |= {"bmi": round(random.normal(27, 3.5), 1), "chol": round(random.normal(5.7, 1), 2)}
        people.append(person | {"diabetes": int(i % 7 == 0), "smoking": "current" if i % 3 else "never"})
        for code in ("I21.9", "E11.9", "J44.1"):
            if random.random() < 0.3:
                day = entry + timedelta(int(random.integers(1, 1900)))
                diagnoses.append({"person_id": person["person_id"], "code": code, "date": day})
    return pl.DataFrame(people).cast(pl.String), pl.DataFrame(diagnoses).cast(pl.String)


PEOPLE, DIAGNOSES = _clean()


def changed(table, rows, **cells):
    """The table with these cells in these rows."""
    is_changed = pl.int_range(pl.len()).is_in(list(rows))
    others = {name: name if name in table.columns else pl.lit(None) for name in cells}
    return table.with_columns(
        pl.when(is_changed).then(pl.lit(value, pl.String)).otherwise(others[name]).alias(name)
        for name, value in cells.items()
    )


def with_records(rows, code, day, **others):
    extra = PEOPLE[list(rows)].select("person_id", code=pl.lit(code), date=pl.lit(day))
    return pl.concat([DIAGNOSES, changed(extra, range(len(extra)), **others)], how="diagonal")


def write_study(folder, people=PEOPLE, diagnoses=DIAGNOSES, more=None, settings=SETTINGS, release=""):
    files = {"participants.csv": people, "diagnoses.csv": diagnoses} | (more or {})
    texts = {name: rows.write_csv() if isinstance(rows, pl.DataFrame) else rows for name, rows in files.items()}
    write_files(Path(folder, "releases", "1"), texts | {"release.toml": f'format = "tables"\n{release}'})
    return write_files(folder, {"study.toml": settings})


def cohort(*tables, **options):
    with TemporaryDirectory() as folder:
        return cohort_of(write_study(folder, *tables, **options))


def read(*tables, **options):
    """All that the analyses see of a study."""
    found = cohort(*tables, **options)
    return found.members.rows(), found.variables.rows(), sorted(records_of(found).rows())


def findings(found):
    return {row["finding"]: row["n"] for row in found.findings}
