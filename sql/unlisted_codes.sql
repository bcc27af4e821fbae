-- Categories (or labels) with enough new cases under codes that no disease of the list covers.
select if($by_prefix, left(code, 3), code) as code, count(distinct member) as n_people
from diagnoses
join cohort using (member)
where origin = 'diagnosis'
    and (is_primary or not $is_primary_only)
    and age_days > entry_age_days
    and code not in (select code from disease_codes where disease in (select unnest($diseases::varchar[])))
group by 1
having count(distinct member) >= $min_cases
order by 1
