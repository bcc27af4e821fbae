-- Each person's first record of each disease, in any position and in the primary one, and whether they had it at entry.
with evidence as (
    select disease, member, age_days, is_primary, origin
    from diagnoses
    join disease_codes using (code)
    where origin = 'diagnosis' or (origin = 'crosswalk' and $with_history)
    union all
    -- An answer at baseline, a first-occurrence date and a registry record each speak for a whole category.
    select disease, member, age_days, is_primary, origin
    from diagnoses
    join (select distinct disease, left(code, 3) as category from listed) on left(code, 3) = category
    where origin in ('history', 'registry') and $with_history
)
select
    disease,
    member,
    min(age_days) filter (origin = 'diagnosis') as age_days,
    min(age_days) filter (origin = 'diagnosis' and is_primary) as primary_age_days,
    bool_or(age_days <= entry_age_days) as is_prevalent
from evidence
join cohort using (member)
where origin = 'diagnosis' or age_days <= entry_age_days
group by disease, member
