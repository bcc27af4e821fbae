-- Each person's first diagnosis of any of these diseases, among those that can end follow-up.
select member, min(age_days) as age_days
from candidates
where code in (select code from disease_codes where disease in (select unnest($diseases::varchar[])))
group by member
