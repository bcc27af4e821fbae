"""`diseasemap check`: reads a release as a run would, and says what it found. It writes nothing."""

from collections.abc import Iterator

import polars as pl

from .biomarkers import panel
from .cohort.inputs import references
from .errors import Skipped
from .fingerprints import verify_manifests
from .intake import Cohort, build_cohort
from .outcomes.lists import disease_lists, list_file
from .outcomes.selection import select_codes
from .outcomes.vocabularies import VOCABULARIES, Vocabulary
from .progress import Progress
from .risk_factors.outcomes import prior_cancer
from .risk_factors.population import describe_terms, select_population
from .rows import Row
from .sources.nis import read_nis
from .study import Release, Study
from .variables import key, variables_in

MOST_NAMED = 12
Lines = list[tuple[str, int | None]]  # each a text, and its count if it has one


def check_inputs(study: Study, release: Release) -> Iterator[str]:
    settings, vocabulary = study.settings, VOCABULARIES[release.settings.coding]
    lists = disease_lists(study, release)
    verify_manifests(release, {})
    with Progress().bar("Reading the release", None):
        cohort = build_cohort(study, release)
    simulated = ", simulated data" if release.settings.simulated else ""
    yield (
        f"Release {release.name} ({release.settings.format}{simulated}). Counts are exact: keep this in the secure "
        "environment."
    )
    for topic, heading in (
        ("files", "Files"),
        ("settings", "Remarks"),
        ("records", "Diagnoses"),
        ("variables", "Values"),
    ):
        rows = [row for row in cohort.findings if row["topic"] == topic]
        yield from _section(heading, [(_with_detail(row), row["n"]) for row in rows])
    yield from _section("Participants", [(row["step"], row["n"]) for row in cohort.flow])
    yield from _section("Missing values", _missingness(cohort))

    selection = select_codes(
        lists,
        cohort.members,
        cohort.diagnoses,
        settings,
        vocabulary,
        cohort.edition,
        study.disclosure_threshold(release),
    )
    lacking: Lines = [(row["disease"], None) for row in selection.diseases if not row["is_comparable"]]
    if any(list_file(study, atlas) or isinstance(atlas.diseases, list) for atlas in settings.with_lists.values()):
        yield from _section("Not comparable, as this edition of ICD-10 lacks their codes", lacking[:MOST_NAMED])
    wrong_sex = [
        (f"{row['disease']} is of {row['sex']}s only; the other sex has", row["n_other_sex"])
        for row in selection.diseases
        if row["n_other_sex"]
    ]
    yield from _section("Diseases in the wrong sex (those people are left out of their fits)", wrong_sex)
    for atlas, diseases in lists.items():
        rows = [row for row in selection.selected_codes if row["atlas"] == atlas]
        lines: Lines = [("Diseases listed", sum(not disease.is_excluded for disease in diseases))]
        for label, codes in (
            (
                "Listed codes that no one has",
                [row["code"] for row in rows if row["is_selected"] and not row["n_people"]],
            ),
            ("Codes with enough cases that the list leaves out", [row["code"] for row in rows if "disease" not in row]),
        ):
            lines += [
                (f"{label} ({', '.join(codes[:MOST_NAMED])}{', ...' * (len(codes) > MOST_NAMED)})", len(codes))
            ] * bool(codes)
        if atlas == "risk_factors":
            lines += _risk_factor_lines(study, cohort, vocabulary)
        elif settings.biomarkers.enabled:
            lines += _biomarker_lines(study, cohort)
        yield from _section("Risk-factor atlas" if atlas == "risk_factors" else "Biomarker atlas", lines)

    others: Lines = []
    for source in release.settings.validation:
        stays = read_nis(*release.files_of(source))
        others.append((f"Stays in {source.name}", sum(len(batch.stays) for batch in stays)))
    if settings.scan.exposures:
        n_exposures = len(variables_in(cohort.exposures))
        others.append((f"Cohort members with a row of the {n_exposures:,} exposures", len(cohort.exposures)))
    yield from _section("Other sources", others)
    yield "\nThe inputs are ready to run."


def _with_detail(finding: Row) -> str:
    return f"{finding['finding']} ({finding['detail']})" if finding["detail"] else str(finding["finding"])


def _section(heading: str, rows: Lines) -> Iterator[str]:
    if rows:
        yield f"\n{heading}"
        yield from (f"  {text}" if n is None else f"  {text}: {n:,}" for text, n in rows)


def _missingness(cohort: Cohort) -> Lines:
    rows: Lines = []
    for name, values in variables_in(cohort.variables).items():
        having = cohort.members["sex"].filter(values.is_not_null()).unique()
        sex = having.item() if len(having) == 1 else None
        own = values.filter(cohort.members["sex"] == sex) if sex else values
        kind = f"{values.drop_nulls().n_unique()} levels" if values.dtype == pl.String else "numeric"
        rows.append(
            (
                f"{name} ({kind}{f', {sex}s only' if sex else ''}): {own.null_count():,} "
                f"({own.null_count() / len(own):.1%})",
                None,
            )
        )
    return rows


def _risk_factor_lines(study: Study, cohort: Cohort, vocabulary: Vocabulary) -> Lines:
    settings = study.settings.risk_factors
    had_cancer = prior_cancer(cohort.members, cohort.diagnoses, vocabulary)
    people, flow = select_population(cohort.members, cohort.variables, had_cancer, settings)
    terms = describe_terms(people, settings, references(study.settings, "risk_factors"))
    lines: Lines = [(row["step"], row["n"]) for row in flow[1:]]
    lines.append(("Profile terms: " + ", ".join(row["term"] for row in terms if row["is_profile"]), None))
    return [*lines, ("Other terms: " + ", ".join(row["term"] for row in terms if not row["is_profile"]), None)]


def _biomarker_lines(study: Study, cohort: Cohort) -> Lines:
    settings = study.settings.biomarkers
    try:
        values = panel.candidates(cohort.variables, settings)
        choices = panel.choose_panel(values, settings)
        kept = [row["biomarker"] for row in choices if row["is_kept"]]
        _, flow = panel.select_population(cohort.members, cohort.variables, values.select(map(key, kept)), settings)
    except Skipped as reason:
        return [(f"It will be skipped. {reason}", None)]
    dropped: Lines = [
        (f"{row['biomarker']} is dropped: {row['reason']}", None) for row in choices if not row["is_kept"]
    ]
    return [("Biomarkers kept", len(kept)), *dropped, *((row["step"], row["n"]) for row in flow[1:])]
