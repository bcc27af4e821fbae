-- Each person's first diagnosis in each chapter, listed or not, if it falls within their follow-up: the hospital
-- episodes that the risk-factor atlas could use. As in first_in_chapter.sql, a cancer of another category ends follow-up.
with firsts as (
    select member, chapter, category, code_id, age_days
    from candidates
    qualify age_days = min(age_days) over (partition by member, chapter)
),
eligible as (
    select member, chapter, sex, code_id
    from firsts
    join cohort using (member)
    where member in (select member from people)
        and age_days > entry_age_days
        and not exists (
            from cancers
            where $censor_at_cancer and cancers.member = firsts.member and cancers.age_days < firsts.age_days
                and cancers.category != firsts.category
        )
),
listed as (
    select distinct code_id, sex, true as is_listed from disease_codes join fits using (disease)
)
select
    sex,
    count(distinct (member, chapter)) as n_first_in_chapter,
    count(distinct (member, chapter)) filter (where is_listed) as n_of_listed
from eligible
left join listed using (code_id, sex)
group by sex
