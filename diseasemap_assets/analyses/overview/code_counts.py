"""How many people have each listed code, and which common codes a list leaves out."""

import polars as pl

from diseasemap_assets.cohort.plan import Plan
from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.outcomes.disease import Disease
from diseasemap_assets.outcomes.selection import Matches
from diseasemap_assets.plumbing.queries import Database

UNLISTED = "has enough cases, but no disease of the list covers them"


def code_counts(matches: Matches, plan: Plan, members: pl.DataFrame, diagnoses: pl.DataFrame, threshold: int) -> Rows:
    """A code that no list has is named only if more than `threshold` people have it."""
    database = Database(diagnoses=diagnoses, disease_codes=matches.codes, cohort=members)
    n_people = {(disease, code): n for disease, code, n in database.query("listed_code_counts").iter_rows()}
    rows = []
    for name, diseases in matches.lists.items():
        for disease in diseases:
            rows += [_listed_row(name, disease, code, n_people.get((disease.name, code), 0)) for code in disease.codes]
        unlisted = database.query(
            "unlisted_codes",
            by_prefix=matches.vocabulary.matches_by_prefix,
            is_primary_only=plan.lists[name].position == "primary",
            diseases=[disease.name for disease in diseases],
            min_cases=max(plan.lists[name].min_cases, threshold + 1),
        )
        rows += [row | {"atlas": name, "is_selected": False, "reason": UNLISTED} for row in unlisted.to_dicts()]
    return rows


def _listed_row(list_name: str, disease: Disease, code: str, n_people: int) -> Row:
    reason = "listed" if n_people else "listed, but never recorded"
    return {
        "atlas": list_name,
        "disease": disease.name,
        "code": code,
        "is_selected": not disease.is_excluded,
        "reason": disease.reason if disease.is_excluded else reason,
        "n_people": n_people,
    }
