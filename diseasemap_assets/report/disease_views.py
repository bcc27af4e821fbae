"""What the page's script needs to show any one disease."""

import polars as pl

from diseasemap_assets.analyses.catalogue import ANALYSES
from diseasemap_assets.declarations.analysis import Neighbours
from diseasemap_assets.declarations.results import SEX_WORDS, Results
from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.outcomes.vocabularies.icd10 import CHAPTER_TITLES

N_NEIGHBOURS = 8


def disease_views(results: Results) -> Rows:
    views = {
        row["disease"]: _view(row["disease"], results.labels[row["disease"]], _facts(row))
        for row in results.shown("diseases").to_dicts()
    }
    excluded = results["selected_codes"].filter(is_selected=False).drop_nulls("disease")
    for name, codes, reason in excluded.group_by("disease", maintain_order=True).agg("code", pl.first("reason")).rows():
        view = views.setdefault(name, _view(name, name, f"codes {' '.join(codes)}"))
        view["statuses"].append(["Disease list", "excluded", "", f"Reason: {reason}."])
    for analysis in ANALYSES:
        for each in analysis.views.standings(results):
            views[each.disease]["statuses"].append([each.analysis, each.status, each.cases, each.reason])
        for ranking in analysis.views.neighbours(results):
            for disease, other, value in _nearest(ranking).iter_rows():
                listed = views[disease]["lists"].setdefault(f"{ranking.heading}|{ranking.measure}", [])
                listed.append([other, f"{value:.2f}"])
    return [views[name] for name in sorted(views)]


def _view(name: str, label: str, facts: str) -> Row:
    return {"name": name, "label": label, "facts": facts, "statuses": [], "lists": {}}


def _facts(disease: Row) -> str:
    facts = [
        CHAPTER_TITLES.get(disease["chapter"]),
        disease["category"] if disease["category"] != "unknown" else None,
        f"codes {disease['codes']}",
        f"{SEX_WORDS[disease['sex']]} only" if disease["sex"] != "both" else None,
        f"{disease['n_people']} people with a record",
    ]
    return " \u00b7 ".join(filter(None, facts))


def _nearest(ranking: Neighbours) -> pl.DataFrame:
    in_order = ranking.pairs.sort("value", "disease_b", descending=[ranking.is_largest_first, False])
    nearest = in_order.group_by("disease_a", maintain_order=True).head(N_NEIGHBOURS)
    return nearest.select("disease_a", "disease_b", "value")
