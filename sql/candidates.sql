-- The diagnoses that can end follow-up in the risk-factor atlas, stored by chapter so that one is quick to find.
-- Those from the crosswalk are all on or before entry, so they only leave people out.
select member, chapter, code, age_days
from diagnoses
join codes using (code)
where origin in ('diagnosis', 'crosswalk') and (is_primary or not $is_primary_only)
order by chapter
