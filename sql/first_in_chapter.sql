-- The risk-factor outcome of diseases that share a chapter. Follow-up stops at a person's first diagnosis in the
-- chapter, listed or not, or at their first cancer. They are a case of each disease diagnosed on that day.
-- A stop on or before entry leaves the person out. People with no stop have no row.
with in_chapter as (
    select member, code_id, age_days from candidates where chapter in (select unnest($chapters::varchar[]))
),
stops as (
    select member, min(age_days) as age_days
    from (
        select member, age_days from in_chapter
        union all
        -- A registry date often comes before the admission, so a cancer is not censored by its own category.
        select member, age_days from cancers
        where $censor_at_cancer and not list_contains($own_categories::varchar[], category)
    )
    group by member
),
cases as (
    select distinct member, age_days, disease
    from in_chapter
    join disease_codes using (code_id)
    where disease in (select unnest($diseases::varchar[]))
)
select member, age_days, disease
from stops
left join cases using (member, age_days)
