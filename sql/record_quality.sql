-- How many of the cohort's diagnosis records are odd in each way.
select
    count(*) as n_records,
    count(*) filter (records.is_primary) as n_primary,
    count(*) filter (records.vocabulary = 'icd9') as n_icd9,
    (select count(*) from cohort) - count(distinct person) as n_without_record,
    count(*) filter (records.day is null) as n_undated,
    count(*) filter (records.day < cohort.birth_day) as n_before_birth,
    count(*) filter (records.day - cohort.birth_day > cohort.exit_age_days) as n_after_follow_up,
    count(*) - count(distinct hash(person, records.code, records.day, records.is_primary)) as n_repeated
from records
join cohort using (person)
where records.origin = 'diagnosis'
