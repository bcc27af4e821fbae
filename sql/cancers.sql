-- Each person's first record of each cancer category, from the registry or from a diagnosis in any position.
select member, left(code, 3) as category, min(age_days) as age_days
from diagnoses
join codes using (code)
where is_cancer and origin in ('diagnosis', 'registry')
group by all
