-- Each person's first diagnosis of any of these diseases, among those that can end follow-up.
select member, min(age_days) as age_days
from candidates
where code_id in (select code_id from disease_codes where disease in (select unnest($diseases::varchar[])))
group by member
