-- Categories (or labels) with enough new cases under codes that no disease of the list covers.
with firsts as (
    select member, code, min(age_days) as age_days
    from diagnoses
    where origin = 'diagnosis'
        and (is_primary or not $is_primary_only)
        and code not in (select code from disease_codes where disease in (select unnest($diseases::varchar[])))
    group by member, code, is_primary
)
select if($by_prefix, left(code, 3), code) as code, count(distinct member) as n_people
from firsts
join cohort using (member)
where age_days > entry_age_days
group by 1
having count(distinct member) >= $min_cases
order by 1
