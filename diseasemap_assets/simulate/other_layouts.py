"""Writes a simulated cohort as plain tables or as an OMOP warehouse, and writes its discharge file."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtri

from ..outcomes.vocabularies import icd10
from ..sources.nis import KNOWN_LAYOUTS
from ..sources.omop_concepts import BUILT_IN
from ..sources.ukb_fields import GROUPED
from ..toml_files import toml_value
from .events import COMORBIDITY_LOADING
from .truth import Planted
from .ukb_layouts import Biobank, as_date

LOCAL_CONCEPTS = 2_000_000_000  # OMOP leaves ids from here up to each site
NIS_BATCH = 250_000


def _variables(bank: Biobank) -> pl.DataFrame:
    answers = {
        name: pl.col("births" if name == "children" else name)
        for name in GROUPED
        if name not in ("centre", "ethnicity")
    }
    education = {1: "degree", 2: "post_16", 5: "post_16", 6: "post_16"}
    return bank.people.select(
        "height",
        "bmi",
        "townsend",
        *(answer.replace_strict(GROUPED[name][1], default=None).alias(name) for name, answer in answers.items()),
        sbp=(pl.col("sbp_0") + pl.col("sbp_1")) / 2,
        education=pl.col("qualification").replace_strict(education, default="to_16"),
    ).hstack(bank.blood)


def _follow_up(bank: Biobank) -> pl.DataFrame:
    return bank.people.with_columns(person_id="eid", exit=pl.min_horizontal("censor", "death", "lost"))


def _diagnoses(bank: Biobank) -> pl.DataFrame:
    return bank.records.with_columns(person_id=bank.people["eid"].gather(bank.records["row"]))


def write_tables(folder: Path, bank: Biobank) -> str:
    sex = pl.when("is_male").then(pl.lit("male")).otherwise(pl.lit("female"))
    dates = {f"{name}_date": as_date(name) for name in ("birth", "entry", "exit", "death")}
    _follow_up(bank).select("person_id", sex=sex, **dates).hstack(_variables(bank)).write_csv(
        folder / "participants.csv"
    )
    _diagnoses(bank).select("person_id", "code", date=as_date("day"), primary="is_primary").write_csv(
        folder / "diagnoses.csv"
    )
    return ""


def write_omop(folder: Path, bank: Biobank) -> str:
    """Returns the `[omop]` settings that say how to read it."""
    people, records = _follow_up(bank), _diagnoses(bank)
    codes = sorted(records["code"].unique())
    concept_of = {code: LOCAL_CONCEPTS + 100_000 + position for position, code in enumerate(codes)}
    tables = {
        "person": people.select(
            "person_id",
            gender_concept_id=pl.when("is_male").then(8507).otherwise(8532),
            year_of_birth="birth_year",
            month_of_birth="birth_month",
        ),
        "observation_period": people.select(
            "person_id", observation_period_start_date=as_date("entry"), observation_period_end_date=as_date("exit")
        ),
        "death": people.drop_nulls("death").select("person_id", death_date=as_date("death")),
        "concept": pl.DataFrame(
            {
                "concept_id": list(concept_of.values()),
                "vocabulary_id": "ICD10",
                "concept_code": list(map(icd10.dotted, codes)),
            }
        ),
        "condition_occurrence": records.select(
            "person_id",
            condition_start_date=as_date("day"),
            condition_source_concept_id=pl.col("code").replace_strict(concept_of),
            condition_status_concept_id=pl.when("is_primary").then(32902).otherwise(32908),
        ),
    }
    settings, facts = ['[omop]\nindex_date = "observation_start"\n\n[omop.variables]'], []
    for position, values in enumerate(_variables(bank)):
        known = BUILT_IN.get(values.name)
        concept = known.concepts[0] if known else LOCAL_CONCEPTS + position
        levels = sorted(values.drop_nulls().unique()) if values.dtype == pl.String else []
        answers = {LOCAL_CONCEPTS + 1000 + 10 * position + i: level for i, level in enumerate(levels)}
        if not known:
            settings.append(
                f"{values.name} = {toml_value({'concepts': [concept]} | ({'levels': answers} if levels else {}))}"
            )
        fact = people.select(
            "person_id",
            measurement_date=as_date("entry"),
            measurement_concept_id=pl.lit(concept, pl.Int64),
            value_as_number=pl.lit(None, pl.Float64) if levels else values,
            value_as_concept_id=values.replace_strict(levels, list(answers), default=None)
            if levels
            else pl.lit(None, pl.Int64),
            unit_concept_id=next(iter(known.units)) if known else 0,
        )
        facts.append(fact.filter(values.is_not_null()))
    for name, frame in tables.items():
        frame.write_csv(folder / f"{name}.csv")
    pl.concat(facts).write_parquet(folder / "measurement.parquet")
    return "\n".join(settings) + "\n"


def write_nis(path: Path, n_stays: int, planted: list[Planted], random: np.random.Generator) -> None:
    """Stays in the 2016 Core layout, of other people, in whom the same groups of diseases occur together."""
    layout = KNOWN_LAYOUTS[497]
    first_slot, n_slots = layout.columns["I10_DX1"][0] - 1, sum(name.startswith("I10_DX") for name in layout.columns)
    with path.open("wb") as file:
        for start in range(0, n_stays, NIS_BATCH):
            n = min(NIS_BATCH, n_stays - start)
            lines = np.full((n, layout.record_length + 1), ord(" "), np.uint8)
            lines[:, -1] = ord("\n")
            age, is_female = (18 + 73 * random.beta(2.2, 1.7, n)).astype(int), random.random(n) < 0.55
            income = np.where(random.random(n) < 0.017, -9, random.integers(1, 5, n))
            for name, values in (("AGE", age), ("FEMALE", is_female.astype(int)), ("ZIPINC_QRTL", income)):
                first, last = layout.columns[name]
                text = np.char.rjust(values.astype("S"), last - first + 1).astype(f"S{last - first + 1}")
                lines[:, first - 1 : last] = text.view(np.uint8).reshape(n, -1)
            factors, n_codes = (
                random.standard_normal((max(each.group for each in planted) + 1, n), np.float32),
                np.zeros(n, int),
            )
            for each in planted:
                liability = random.standard_normal(n, np.float32) + (
                    COMORBIDITY_LOADING * factors[each.group] if each.group else 0
                )
                has = liability + each.age_slope * (age - 60) / 5 > -ndtri(0.7 * each.any_share)
                has &= (n_codes < n_slots) & (not icd10.lacks_all("cm", [each.disease.name]))
                rows = np.flatnonzero(
                    has if each.disease.sex == "both" else has & (is_female == (each.disease.sex == "female"))
                )
                lines[rows[:, None], first_slot + 7 * n_codes[rows, None] + np.arange(4)] = list(
                    f"{each.disease.name}9".encode()
                )
                n_codes[rows] += 1
            file.write(lines.tobytes())
