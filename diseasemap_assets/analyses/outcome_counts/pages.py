"""What a disease's page says of its definition."""

from collections.abc import Iterator

from diseasemap_assets.declarations.blocks import Block, Heading, Page, TextTable
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.declarations.text import listed
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES
from diseasemap_assets.sources.kinds import SOURCE_WORDS

MOST_CODES, MOST_CODE_ROWS = 60, 15
# Each count of the table outcome_counts. Those after the first few are shown only if they are not zero.
LEFT_OUT = {
    "n_of_other_sex": "Left out: of the other sex",
    "n_not_covered": "Left out: not covered at entry by a source of its cases",
    "n_prevalent_by_case": "Left out: a case record by entry, or with no date",
    "n_prevalent_by_history": "Left out: a history record by entry",
    "n_prevalent_by_related": "Left out: a related record by entry",
    "n_prevalent_by_other": "Left out: an ICD-9 record, a registry record or an answer by entry",
    "n_not_followed": "Left out: cover ends on the day of entry",
}
FOLLOWED = {
    "n_participants": "Followed",
    "n_cases": "New cases",
    "n_ended_by_related": "Follow-up ended by a related record",
    "n_too_few_records": "Too few records to be a case",
}
ALWAYS_SHOWN = ("n_prevalent_by_case", "n_participants", "n_cases")


def definition_pages(results: Results) -> Iterator[Page]:
    def by_disease(name: str) -> dict[str, Rows]:
        """The largest counts first."""
        table = results.shown(name)
        in_order = (
            table.sort(results[name]["n_cases"], descending=True, maintain_order=True) if "n_cases" in table else table
        )
        return in_order.rows_by_key("disease", named=True)

    definitions, first_sources = by_disease("disease_definitions"), by_disease("outcome_first_sources")
    overlap, codes = by_disease("outcome_overlap"), by_disease("outcome_codes")
    about = results["diseases"].rows_by_key("disease", named=True, unique=True)
    small = f"Groups of {results.disclosure.threshold} or fewer are not shown."
    for counts in results.shown("outcome_counts").iter_rows(named=True):
        name = counts["disease"]
        blocks: list[Block] = [Heading("Its definition, and what that did")]
        blocks += [_definition_table(definitions[name], about[name]["min_records"]), _people_table(results, counts)]
        if " " in about[name]["sources"]:
            blocks += _sources_tables(first_sources.get(name, []), overlap.get(name, []), small)
        if name in codes:
            blocks.append(_codes_table(codes[name], small))
        yield Page("disease", name, results.labels[name], "", blocks)


def years_text(years: float | None) -> str:
    return "" if years is None else f"{years:,.0f}"


def _sources_text(sources: str) -> str:
    text = listed(SOURCE_WORDS[source] for source in sources.split())
    return text[0].upper() + text[1:]


def _codes_text(row: Row, column: str) -> str:
    vocabulary = VOCABULARIES[row["vocabulary"]]
    codes = row[column].split(vocabulary.separator)
    more = f" and {len(codes) - MOST_CODES:,} more" if len(codes) > MOST_CODES else ""
    return (" " if vocabulary.separator == " " else "; ").join(codes[:MOST_CODES]) + more


def _definition_table(rows: Rows, min_records: int) -> TextTable:
    cells = [
        [
            row["role"].title(),
            VOCABULARIES[row["vocabulary"]].in_words,
            _sources_text(row["sources"]),
            _codes_text(row, "codes") + (f", except {_codes_text(row, 'excepted')}" if row["excepted"] else ""),
        ]
        for row in rows
    ]
    note = f"A case needs records on {min_records} days, or a cause of death. A hospital stay counts once."
    header = ["Role", "Vocabulary", "Sources", "Codes"]
    return TextTable("Its rows", header, cells, note if min_records > 1 else "", is_sortable=False)


def _people_table(results: Results, counts: Row) -> TextTable:
    rows = [["Cohort", results.people_in("cohort")]]
    rows += [
        [words, counts[name]]
        for name, words in (LEFT_OUT | FOLLOWED).items()
        if counts[name] != "0" or name in ALWAYS_SHOWN
    ]
    note = f"They were followed for {years_text(years)} person-years." if (years := counts["person_years"]) else ""
    return TextTable("Who was followed", ["Who", "People"], rows, note, is_sortable=False)


def _sources_tables(first_sources: Rows, overlap: Rows, small: str) -> Iterator[TextTable]:
    if first_sources:
        rows = [[_sources_text(row["sources"]), row["n_cases"]] for row in first_sources]
        note = f"The source of the record that made the case; several, if each has one that day. {small}"
        yield TextTable("Cases by first source", ["Source", "Cases"], rows, note)
    if overlap:
        rows = [
            [_sources_text(row["sources"]) + " only" * (" " not in row["sources"]), row["n_cases"]] for row in overlap
        ]
        note = f"The sources that record a case at any time while they are covered. {small}"
        yield TextTable("Overlap between sources", ["Recorded in", "Cases"], rows, note)


def _codes_table(codes: Rows, small: str) -> TextTable:
    rows = []
    for row in codes[:MOST_CODE_ROWS]:
        vocabulary = VOCABULARIES[row["vocabulary"]]
        code = " ".join(filter(None, [row["code"], vocabulary.title([row["code"]])]))
        rows.append([code, vocabulary.in_words, _sources_text(row["source"]), row["n_cases"]])
    more = (
        f" The commonest {MOST_CODE_ROWS} of {len(codes):,}; the export has them all." if len(codes) > len(rows) else ""
    )
    note = f"The codes recorded on the day of the event. A case with two counts under each. {small}{more}"
    return TextTable("Cases by code", ["Code", "Vocabulary", "Source", "Cases"], rows, note)
