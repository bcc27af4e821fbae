"""A simulated cohort's coded records as OMOP's tables. Every concept is invented, the SNOMED ones too."""

import polars as pl

from .ukb_layouts import as_date

LOCAL_CONCEPTS = 2_000_000_000  # OMOP leaves ids from here up to each site
SOURCE_CONCEPTS, STANDARD_CONCEPTS = LOCAL_CONCEPTS + 100_000, LOCAL_CONCEPTS + 200_000
FIRST_SNOMED_CODE = 900_000_000_000
VOCABULARY_IDS = {"icd10": "ICD10", "icd9": "ICD9CM", "opcs4": "OPCS4", "read2": "Read", "ctv3": "CTV3"}
TYPES = {"hospital": 32817, "gp": 32817, "registry": 32879, "death": 32815}


def coded_tables(records: pl.DataFrame, people: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """OMOP has no vocabulary for self-reports, and its death table holds one cause."""
    records = records.filter(pl.col("vocabulary").is_in(list(VOCABULARY_IDS)))
    codes = records.select("vocabulary", "code").unique().sort(pl.all())
    categories = codes.filter(vocabulary="icd10").with_columns(pl.col("code").str.head(3))
    concepts = pl.concat([codes, categories]).unique(maintain_order=True).with_columns(number=pl.int_range(pl.len()))
    concepts = concepts.with_columns(
        own=SOURCE_CONCEPTS + pl.col("number"), standard=STANDARD_CONCEPTS + pl.col("number")
    )
    records = records.join(concepts, on=["vocabulary", "code"], maintain_order="left")

    is_underlying_cause = (pl.col("source") == "death") & pl.col("is_primary")
    is_operation = pl.col("vocabulary") == "opcs4"
    is_symptom = (pl.col("vocabulary") == "icd10") & pl.col("code").str.starts_with("R") & ~pl.col("is_primary")
    causes = records.filter(is_underlying_cause).select(
        "person_id", cause_concept_id="standard", cause_source_concept_id="own"
    )
    deaths = people.drop_nulls("death").select("person_id", death_date=as_date("death"))
    conditions = records.filter(~is_underlying_cause, ~is_operation, ~is_symptom)
    status = conditions.select(condition_status_concept_id=pl.when("is_primary").then(32902).otherwise(32908))
    return {
        "condition_occurrence": _rows(conditions, "condition", "condition_start_date").hstack(status),
        "procedure_occurrence": _rows(records.filter(is_operation), "procedure", "procedure_date"),
        "observation": _rows(records.filter(is_symptom), "observation", "observation_date"),
        "death": deaths.join(causes, on="person_id", how="left", maintain_order="left"),
        "concept": _concept_table(concepts),
        "concept_ancestor": _ancestors(concepts.filter(vocabulary="icd10")),
    }


def _rows(records: pl.DataFrame, prefix: str, date: str) -> pl.DataFrame:
    concepts = {"": pl.col("standard"), "source_": pl.col("own"), "type_": pl.col("source").replace_strict(TYPES)}
    columns = [concept.alias(f"{prefix}_{kind}concept_id") for kind, concept in concepts.items()]
    return records.select("person_id", as_date("day").alias(date), *columns)


def _concept_table(concepts: pl.DataFrame) -> pl.DataFrame:
    is_read = pl.col("vocabulary").is_in(["read2", "ctv3"])
    code = pl.when(is_read).then("code").otherwise(pl.col("code").str.replace(r"^(...)(.)", "${1}.${2}"))
    own = concepts.select(
        concept_id="own", vocabulary_id=pl.col("vocabulary").replace(VOCABULARY_IDS), concept_code=code
    )
    snomed_code = (FIRST_SNOMED_CODE + pl.col("number")).cast(pl.String)
    return pl.concat(
        [own, concepts.select(concept_id="standard", vocabulary_id=pl.lit("SNOMED"), concept_code=snomed_code)]
    )


def _ancestors(concepts: pl.DataFrame) -> pl.DataFrame:
    """The standard concept of each category is the parent of those of its codes."""
    children = concepts.select(code=pl.col("code").str.head(3), descendant_concept_id="standard")
    pairs = children.join(concepts.select("code", ancestor_concept_id="standard"), on="code", maintain_order="left")
    return pairs.select("ancestor_concept_id", "descendant_concept_id")
