-- Each cohort member's first record of each code, by origin and position. A record with no date is prevalent, so it
-- is placed on the day of entry. A record dated after the end of follow-up is ignored.
select
    cohort.member,
    records.code,
    records.vocabulary::varchar as vocabulary,
    records.origin::varchar as origin,
    records.is_primary,
    min(coalesce(records.day - cohort.birth_day, cohort.entry_age_days)) as age_days
from records
join cohort using (person)
where records.day is null or records.day - cohort.birth_day <= cohort.exit_age_days
group by all
