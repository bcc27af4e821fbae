"""Refuses a definition that reads records which the release lacks. It would otherwise be run on the rest."""

import polars as pl

from diseasemap_assets.cohort.plan import Plan
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.kinds import BASELINE, DEATHS, SOURCE_WORDS, Kind, Wanted
from diseasemap_assets.sources.records import Records
from diseasemap_assets.study.folder import Release

from .vocabularies import SISTERS, VOCABULARIES

FEWEST_PRIMARY = 0.01


def in_words(kind: Kind) -> str:
    if kind == DEATHS:
        return "deaths"
    if kind.source == kind.vocabulary:
        return f"{SOURCE_WORDS[kind.source]} records"
    return f"{SOURCE_WORDS[kind.source]} records in {VOCABULARIES[kind.vocabulary].in_words}"


def require_records(meanings: pl.DataFrame, records: Records, wanted: Wanted, release: Release) -> None:
    """`meanings` has each recorded code's `source` and `vocabulary`, and its number of records `n`."""
    totals = meanings.filter(pl.col("source") != BASELINE).group_by("source", "vocabulary").agg(pl.sum("n"))
    n_held = {Kind(source, vocabulary): n for source, vocabulary, n in sorted(totals.iter_rows())}
    for kind, disease in wanted.kinds.items():
        sister = Kind(kind.source, SISTERS.get(kind.vocabulary, ""))
        if kind in n_held:
            continue
        if sister in n_held and sister in wanted.kinds:
            if kind != ("death", "icd9"):
                records.findings.remarks.append(f"The release has no {in_words(kind)}, so such rows match nothing.")
            continue
        held = ", ".join(map(in_words, n_held)) or "no row with a code"
        raise StudyError(
            f"{disease} reads {in_words(kind)}, and {release.data} has none. It has {held}. "
            f"{records.conventions.to_add_records}. Or take that source or vocabulary out of the definition."
        )
    if "gp" in wanted.dated and "gp" not in records.spells["source"]:
        raise StudyError(
            f"{wanted.dated['gp']} is a case by GP records, but {release.data} does not say whom those cover, or "
            f"when. {records.conventions.to_state_cover}."
        )
    for kind, n in n_held.items():
        _count(kind, n, wanted, records)


def _count(kind: Kind, n: int, wanted: Wanted, records: Records) -> None:
    name = in_words(kind)[0].upper() + in_words(kind)[1:]
    if kind in wanted.kinds:
        records.findings.count(name, n)
    elif kind.source == "registry":
        records.findings.count(f"{name}, which only mark cancer and prevalent disease", n)
    elif kind == ("hospital", "icd9"):
        records.findings.count(f"{name}, which only mark cancer and prevalent disease", n, "settings")
    else:
        records.findings.count(f"{name}, which no definition reads", n, "settings")


def require_positions(meanings: pl.DataFrame, plan: Plan, wanted: Wanted, release: Release) -> None:
    is_read = pl.col("vocabulary").is_in([kind.vocabulary for kind in wanted.kinds if kind.source == "hospital"])
    diagnoses = meanings.filter(is_read, pl.col("vocabulary") != "opcs4", source="hospital")
    has_few_primary = diagnoses.filter("is_primary")["n"].sum() < FEWEST_PRIMARY * int(diagnoses["n"].sum())
    for name, diseases in plan.lists.items():
        if diseases.position == "primary" and has_few_primary:
            raise StudyError(
                f"Under {FEWEST_PRIMARY:.0%} of the diagnoses in {release.data} are marked as primary, so the {name} "
                f'atlas would be empty. To use every diagnosis, set position = "any" under [{name}] in study.toml.'
            )


def require_cover(coverage: pl.DataFrame, wanted: Wanted, release: Release) -> None:
    for (source,), own in coverage.partition_by("source", as_dict=True).items():
        if source in wanted.dated and not own["days"].count():
            raise StudyError(
                f"{wanted.dated[source]} is a case by {SOURCE_WORDS[source]} records, but those cover no one in "
                f"{release.data} on their day of entry. Check the spells of cover, and any dates in release.toml."
            )
