"""Settles placeholder dates of birth, entry, exit and death, and refuses times that no one can have."""

from collections.abc import Mapping
from datetime import date

import polars as pl

from diseasemap_assets.declarations.text import counted
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.ages import in_days
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.records import Conventions, Records, day_number, without_placeholders
from diseasemap_assets.study.release_settings import ReleaseSettings

OLDEST_AGE = 122
FEW = 0.01  # a share of the people that can be slips, and no convention of the file
FEWEST_SHARING = 5
SHIFTED_FROM = day_number(date(2100, 1, 1))
YEARS_PAST_LAST_RECORD = 2
YEARS_APART = 5


def settle_times(records: Records, is_studied: pl.Series, settings: ReleaseSettings) -> pl.DataFrame:
    """People who are not studied, as they have withdrawn or are excluded, give no cause for a refusal."""
    people, places, findings = records.participants, records.time_places, records.findings
    has_dates = bool(people["birth_year"].count())
    if has_dates:
        last_days = [day for column in records.codes if isinstance(day := column.rows["day"].max(), int)]
        people = _without_placeholders(people, max(last_days, default=None), is_studied, findings)
        people = _born_by_entry(people, findings)
    studied = people.filter(is_studied)
    _refuse_impossible(studied, places)
    if "censor_day" in places and settings.missing_exit == "refuse":
        _refuse_missing_exits(studied, places["censor_day"], has_dates, records.conventions)
    is_shifted = settings.shifted_dates
    if is_shifted is None:
        n_late_entries = (studied["entry_day"] >= SHIFTED_FROM).sum()
        is_shifted = has_dates and bool(n_late_entries > len(studied) / 2)
    if is_shifted:
        findings.remarks.append("The dates are shifted, so the strata are of entry age and not of birth year.")
        return people.with_columns(birth_year=pl.lit(None, pl.Int32))
    return people


def _without_placeholders(
    people: pl.DataFrame, last_record: int | None, is_studied: pl.Series, findings: Findings
) -> pl.DataFrame:
    settled = people.with_columns(
        without_placeholders(people[name]) for name in ("entry_day", "censor_day", "death_day")
    )
    # An exit that is still to come, years after anything was recorded, stands for "not yet".
    last_known = max(day for day in (last_record, settled["entry_day"].max(), 0) if isinstance(day, int))
    horizon = max(day_number(date.today()), last_known + in_days(YEARS_PAST_LAST_RECORD))
    if last_known < SHIFTED_FROM:
        settled = settled.with_columns(
            pl.when(pl.col(name) <= horizon).then(name) for name in ("censor_day", "death_day")
        )
    # 1900 is a real year of birth only in a cohort that has the years around it.
    year = pl.col("birth_year")
    has_neighbours = year.is_between(1901, 1905).any() | year.is_between(1890, 1898).any()
    settled = settled.with_columns(birth_day=pl.when(~year.is_between(1899, 1900) | has_neighbours).then("birth_day"))
    for name, what in {"birth_day": "birth", "entry_day": "entry", "censor_day": "exit", "death_day": "death"}.items():
        is_placeholder = people[name].is_not_null() & settled[name].is_null() & is_studied
        findings.count(f"Placeholder dates of {what}, taken as none", is_placeholder.sum(), "variables")
    return settled


def _born_by_entry(people: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """A birth known only to its month or year is put in the middle of it, and a baby may have entered before that."""
    birth, entry = pl.col("birth_day").cast(pl.Date).dt, pl.col("entry_day").cast(pl.Date).dt
    is_mid_month = (birth.day() == 15) & (birth.month() == entry.month())
    is_mid_year = (birth.day() == 1) & (birth.month() == 7)
    is_early = (
        (pl.col("entry_day") < pl.col("birth_day")) & (birth.year() == entry.year()) & (is_mid_month | is_mid_year)
    )
    findings.count(
        "Births moved to the day of entry, in the same month or year", len(people.filter(is_early)), "variables"
    )
    return people.with_columns(birth_day=pl.when(is_early).then("entry_day").otherwise("birth_day"))


def _refuse_impossible(people: pl.DataFrame, places: Mapping[str, str]) -> None:
    def refuse(day: str, n_rows: int, problem: str) -> None:
        if n_rows and day in places:
            raise StudyError(
                f"{places[day]}: {problem} in {counted(n_rows, 'row')}. Correct them, leave the cells "
                "empty where they mean none, or list those people under [cohort] exclude in study.toml."
            )

    def n_where(rule: pl.Expr) -> int:
        return len(people.filter(rule))

    birth, entry = pl.col("birth_day"), pl.col("entry_day")
    refuse("entry_day", n_where(entry < birth), "entry is before birth")
    refuse("entry_day", n_where(entry - birth > in_days(OLDEST_AGE)), f"entry is at an age over {OLDEST_AGE}")
    # Day 0 is what software makes of no date (1970-01-01), and of no age.
    is_far_from_others = entry.filter(entry != 0).abs().min() > in_days(YEARS_APART)
    is_minority = (entry == 0).mean() < 0.5
    n_at_zero = n_where((entry == 0) & is_far_from_others & is_minority)
    refuse("entry_day", n_at_zero, "entry is at 1970-01-01 or at age 0, years from all others, like a placeholder,")
    for day, what in (("death_day", "death"), ("censor_day", "exit")):
        refuse(day, n_where(pl.col(day) < birth), f"{what} is before birth")
        too_early = people.filter(pl.col(day) < entry)[day]
        n_sharing = max(too_early.value_counts()["count"], default=0)
        # Ages are often rounded, so that a few people share one by chance.
        if n_sharing >= (FEWEST_SHARING if people["birth_year"].count() else max(FEWEST_SHARING, FEW * len(people))):
            refuse(day, n_sharing, f"{what} is before entry and at one same time, like a placeholder,")
    if (n_backwards := n_where(pl.col("censor_day") < entry)) >= max(FEWEST_SHARING, len(people) / 4):
        refuse("censor_day", n_backwards, "exit is before entry")
    end = pl.min_horizontal("censor_day", "death_day", "lost_day")
    if n_too_old := n_where(end - birth > in_days(OLDEST_AGE + 3)):
        refuse("censor_day" if "censor_day" in places else "birth_day", n_too_old, "follow-up ends at an age over 125")


def _refuse_missing_exits(people: pl.DataFrame, place: str, has_dates: bool, conventions: Conventions) -> None:
    """Leaving out the living who have no exit would keep the dead, and those who left."""
    living = people.filter(pl.col("death_day").is_null(), pl.col("entry_day").is_not_null())
    n_missing = living["censor_day"].null_count()
    are_slips = n_missing <= FEW * len(people) and n_missing < len(living)
    if not n_missing or are_slips:
        return
    mend = (
        f"Give the day to which the records are complete, as in censor_date = 2022-10-31 "
        f"{conventions.place_of_censor_date}"
        if has_dates
        else "Fill in their ages at the end of follow-up"
    )
    raise StudyError(
        f"{place}: it is empty, a placeholder or in the future in {n_missing:,} rows of people who have not died. "
        f'{mend}. To leave those people out instead, set missing_exit = "drop" in release.toml.'
    )
