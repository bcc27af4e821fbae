"""Table 1: the cohort at entry, by sex."""

from diseasemap_assets.declarations.blocks import Link, TextTable, exposure_link
from diseasemap_assets.declarations.naming import amount
from diseasemap_assets.declarations.results import SEX_WORDS, Results
from diseasemap_assets.declarations.rows import Row


def table_one(results: Results) -> TextTable:
    numbers, texts = results["baseline_characteristics"], results.shown("baseline_characteristics")
    n_people = dict(numbers.filter(position=1).select("sex", "n").iter_rows())
    sexes = [sex for sex, n in n_people.items() if n != 0]
    rows: dict[int, list[str | Link]] = {}
    for row, shown in zip(numbers.to_dicts(), texts.to_dicts(), strict=True):
        if row["sex"] in sexes:
            n_with_value = (n_people[row["sex"]] or 0) - (row["n_missing"] or 0)
            summary = _summary(row, shown["n"], n_with_value)
            name = exposure_link(results, row["variable"], _name(results, row["variable"], row["level"]))
            rows.setdefault(row["position"], [name]).extend([summary, shown["n_missing"] if summary else ""])
    header = ["Characteristic"]
    for sex, n in texts.filter(position=1).select("sex", "n").iter_rows():
        if sex in sexes:
            header += [f"{SEX_WORDS[sex].title()} ({n})", f"Missing in {SEX_WORDS[sex]}"]
    note = "Mean (SD), or people (% of those with a value)."
    return TextTable("Characteristics at entry, by sex", header, list(rows.values()), note, is_sortable=False)


def _name(results: Results, variable: str, level: str | None) -> str:
    return results.naming.with_unit(variable) if level in (None, "yes") else results.naming.title(f"{variable}={level}")


def _summary(row: Row, n_shown: str, n_with_value: int) -> str:
    if row["level"] is None:
        return "" if row["sd"] is None else f"{amount(row['mean'])} ({amount(row['sd'])})"
    if n_with_value <= 0:
        return ""
    return f"{n_shown} ({row['n'] / n_with_value:.1%})" if row["n"] else n_shown
