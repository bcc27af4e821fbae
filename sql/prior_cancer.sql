-- The people with a cancer on or before entry.
select distinct member
from cancers
join cohort using (member)
where age_days <= entry_age_days
