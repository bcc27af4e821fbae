"""A page for each disease, from what every analysis says of it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import polars as pl

from diseasemap_assets.analyses.catalogue import ANALYSES
from diseasemap_assets.declarations.analysis import Neighbours, Standing
from diseasemap_assets.declarations.blocks import Block, Heading, Page, Picture, TextTable, Words, disease_link
from diseasemap_assets.declarations.results import SEX_WORDS, Results
from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.outcomes.common_names import common_names
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES
from diseasemap_assets.outcomes.vocabularies.icd10 import CHAPTER_TITLES

from .catalogue import DISEASE_FIGURES

N_NEIGHBOURS, MOST_CODES_SHOWN, MOST_CODES_TITLED = 8, 30, 40


def disease_pages(results: Results) -> Iterator[Page]:
    excluded = results["selected_codes"].filter(is_selected=False).drop_nulls("disease")
    standings, rankings = _standings(results, excluded), _rankings(results)
    about = {row["disease"]: row for row in results.shown("diseases").to_dicts()}
    coding = results.release_settings["coding"]  # an older atlas has no other vocabulary, and does not name it
    stated = dict(excluded["disease", "vocabulary"].rows()) | {name: row["vocabulary"] for name, row in about.items()}
    vocabularies = {name: VOCABULARIES[vocabulary or coding] for name, vocabulary in stated.items()}
    listed_codes = dict(excluded.group_by("disease").agg(pl.col("code").unique().sort()).iter_rows())
    listed_codes |= {name: row["codes"].split(vocabularies[name].separator) for name, row in about.items()}

    with_other_rows = set(results["disease_definitions"].filter(pl.col("position") > 1)["disease"])
    n_people = dict(results["diseases"].drop_nulls("n_people")["disease", "n_people"].rows())
    for name, codes in sorted(listed_codes.items()):
        vocabulary = vocabularies[name]
        blocks: list[Block] = [_standings_table(standings[name])] if standings[name] else []
        blocks += [Picture(figure, member=name) for figure in DISEASE_FIGURES]
        blocks += [Heading("Related diseases"), *rankings[name]] if rankings[name] else []
        titles = [title for code in codes[:MOST_CODES_TITLED] if (title := vocabulary.title([code]))]
        label = results.labels.get(name) or " ".join(dict.fromkeys([name, vocabulary.title(codes) or name]))
        other_names = [*(title for title in dict.fromkeys(titles) if title not in label), *common_names(label, *titles)]
        yield Page(
            "disease",
            name,
            label,
            _facts(about.get(name), codes, name in with_other_rows),
            blocks,
            other_names,
            codes,
            n_people.get(name, 0),
        )


def _standings(results: Results, excluded: pl.DataFrame) -> Mapping[str, list[Standing]]:
    standings = defaultdict(list)
    for name, reason in excluded.unique("disease", keep="first")["disease", "reason"].rows():
        standings[name].append(Standing(name, "Disease list", "excluded", "", f"Reason: {reason}."))
    for analysis in ANALYSES:
        for each in analysis.views.standings(results):
            standings[each.disease].append(each)
    return standings


def _standings_table(standings: list[Standing]) -> TextTable:
    rows: list[list[Words]] = [
        [each.analysis, each.status, each.cases, each.reason, each.cluster] for each in standings
    ]
    header = ["Analysis", "Status", "Cases", "Why", "Cluster"]
    n_columns = len(header) - (not any(each.cluster for each in standings))
    return TextTable("What became of it", header[:n_columns], [row[:n_columns] for row in rows], is_sortable=False)


def _rankings(results: Results) -> Mapping[str, list[TextTable]]:
    tables = defaultdict(list)
    for analysis in ANALYSES:
        for ranking in analysis.views.neighbours(results):
            for name, nearest in _nearest(ranking).rows_by_key("disease_a").items():
                rows: list[list[Words]] = [[disease_link(results, other), f"{value:.2f}"] for other, value in nearest]
                tables[name].append(TextTable(ranking.heading, ["Disease", ranking.measure], rows))
    return tables


def _nearest(ranking: Neighbours) -> pl.DataFrame:
    in_order = ranking.pairs.sort("value", "disease_b", descending=[ranking.is_largest_first, False])
    nearest = in_order.group_by("disease_a", maintain_order=True).head(N_NEIGHBOURS)
    return nearest.select("disease_a", "disease_b", "value")


def _facts(disease: Row | None, codes: list[str], has_other_rows: bool) -> str:
    has_others = has_other_rows or len(codes) > MOST_CODES_SHOWN
    its_codes = "codes " + " ".join(codes[:MOST_CODES_SHOWN]) + (" and others" if has_others else "")
    if disease is None:
        return f"Excluded · {its_codes}"
    facts = [
        CHAPTER_TITLES.get(disease["chapter"]),
        disease["category"] if disease["category"] != "unknown" else None,
        f"{SEX_WORDS[disease['sex']]} only" if disease["sex"] != "both" else None,
        f"{disease['n_people']} people with a record",
        its_codes,
    ]
    return " · ".join(filter(None, facts))
