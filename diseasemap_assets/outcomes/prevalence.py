"""The one rule for who already had a disease at entry, in every analysis that follows people from then.

A record in any position on or before entry makes a disease prevalent. With `baseline_history`, so does earlier
evidence that cannot be an outcome: an answer at baseline, a first-occurrence date or a registry record of its
category, and an ICD-9 record that the crosswalk leads to it. `sql/first_records.sql` applies the rule.
"""

import polars as pl

from diseasemap_assets.plumbing.queries import Database
from diseasemap_assets.sources.findings import Findings

from .vocabularies import icd9

ICD9_CANCER = "ICD9"  # stands for any of them, as no ICD-10 category is theirs alone


def with_icd9_translated(diagnoses: pl.DataFrame, members: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The diagnoses in ICD-10 alone. An ICD-9 record marks cancer at any time, and other disease up to entry."""
    is_old = (pl.col("vocabulary") == "icd9").fill_null(False)
    current, old = (diagnoses.filter(rows).drop("vocabulary") for rows in (~is_old, is_old))
    if old.is_empty():
        return current
    old = old.group_by(pl.exclude("age_days")).agg(pl.min("age_days")).select(current.columns)
    cancer_codes = [code for code in old["code"].unique() if icd9.is_cancer(code)]
    cancers = old.filter(pl.col("code").is_in(cancer_codes))
    cancers = cancers.with_columns(code=pl.lit(ICD9_CANCER), origin=pl.lit("registry"), is_primary=False)

    earlier = old.filter(pl.col("age_days") <= members["entry_age_days"].gather(old["member"]))
    findings.count("First ICD-9 records by entry, which mark prevalent disease", len(earlier))
    findings.count("First ICD-9 records after entry, which are no outcomes", len(old) - len(earlier), "settings")
    pairs = [(code, new) for code in earlier["code"].unique() for new in icd9.leads_to(code)]
    translated = earlier.join(pl.DataFrame(pairs, {"code": pl.String, "new": pl.String}, orient="row"), on="code")
    origin = pl.when(origin="diagnosis").then(pl.lit("crosswalk")).otherwise(pl.lit("history"))
    return pl.concat([current, cancers, translated.with_columns(code="new", origin=origin).drop("new")])


def first_records(
    diagnoses: pl.DataFrame, members: pl.DataFrame, listed: pl.DataFrame, matches: pl.DataFrame, with_history: bool
) -> pl.DataFrame:
    """`listed` has each disease's listed codes, and `matches` the recorded codes that those match."""
    database = Database(diagnoses=diagnoses, cohort=members, listed=listed, disease_codes=matches)
    return database.query("first_records", with_history=with_history)
