-- Each person's first record of each disease, in any position and in the primary one, and whether their history
-- (an answer at baseline, or a first-occurrence date) shows that they had its category by entry.
with evidence as (
    select disease, member, age_days, is_primary, false as is_history
    from diagnoses
    join disease_codes using (code)
    where origin = 'diagnosis'
    union all
    select disease, member, null, false, true
    from diagnoses
    join cohort using (member)
    join (select distinct disease, left(code, 3) as code from listed) using (code)
    where origin = 'history' and age_days <= entry_age_days
)
select
    disease,
    member,
    min(age_days) as age_days,
    min(age_days) filter (is_primary) as primary_age_days,
    bool_or(is_history) as has_history
from evidence
group by disease, member
