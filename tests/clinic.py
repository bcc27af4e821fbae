"""Studies of a few people with records of every source. Days are counted from everyone's entry."""

from datetime import date, timedelta

import polars as pl
from support import checked, write_files

ENTRY, EXIT = date(2010, 1, 1), 1000
COUNT_ONLY = "[risk_factors]\nenabled = false\n[biomarkers]\nenabled = false\n"
COLUMNS = ["person_id", "vocabulary", "code", "day", "source", "stay"]
HEADER = "disease,vocabulary,codes,except,sources,role,min_records\n"


def on(day):
    return None if day is None else ENTRY + timedelta(day)


def as_csv(rows):
    return pl.DataFrame(rows, infer_schema_length=None).write_csv()


def write_clinic(folder, definitions, records, spells=(), people=None, settings="", release="", **files):
    """A record is as COLUMNS, with its last ones optional. A spell is (person, source, start, end)."""
    people = people or [{} for _ in range(max(record[0] for record in records) + 1)]
    participants = [
        {"person_id": person, "sex": own.get("sex", "F"), "birth_date": "1950-01-01", "entry_date": ENTRY}
        | {"exit_date": on(own.get("exit", EXIT)), "death_date": on(own.get("death"))}
        for person, own in enumerate(people)
    ]
    diagnoses = [dict.fromkeys(COLUMNS) | dict(zip(COLUMNS, record)) for record in records]
    diagnoses = [{"date": on(row.pop("day"))} | row for row in diagnoses]
    cover = [
        {"person_id": one, "source": source, "start_date": on(a), "end_date": on(b)} for one, source, a, b in spells
    ]
    tables = {"participants": participants, "diagnoses": diagnoses, "coverage": cover}
    in_release = {f"{name}.csv": as_csv(rows) for name, rows in tables.items() if rows}
    write_files(folder / "releases" / "1", in_release | {"release.toml": f'format = "tables"\n{release}'})
    listed = {"diseases.csv": definitions if definitions.lower().startswith("disease") else HEADER + definitions}
    return write_files(folder, {"study.toml": COUNT_ONLY + settings} | (listed if definitions else {}) | files)


def counts(folder, *columns):
    """By disease."""
    rows = checked(folder, "outcome_counts").select("disease", *(columns or ("n_prevalent", "n_cases"))).rows()
    return {name: tuple(own) for name, *own in rows}
