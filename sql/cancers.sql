-- Each person's first record of each cancer category, from the registry or from a diagnosis in any position.
select member, category, min(age_days) as age_days
from diagnoses
join cancer_codes using (code_id)
group by all
