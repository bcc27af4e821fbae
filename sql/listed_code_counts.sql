-- The people with a record under each listed code.
select disease, listed_code as code, count(distinct member) as n_people
from diagnoses
join disease_codes using (code)
where origin = 'diagnosis'
group by all
