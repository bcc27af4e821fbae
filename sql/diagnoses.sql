-- Each cohort member's records, once for each code, day, origin and position. A record with no date is prevalent, so it
-- is placed on the day of entry. A record dated after the end of follow-up is ignored.
select distinct
    cohort.member,
    records.code,
    records.vocabulary::varchar as vocabulary,
    records.origin::varchar as origin,
    records.is_primary,
    coalesce(records.day - cohort.birth_day, cohort.entry_age_days) as age_days
from records
join cohort using (person)
where records.day is null or records.day - cohort.birth_day <= cohort.exit_age_days
