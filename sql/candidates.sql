-- The first record of each code that can end follow-up in the risk-factor atlas, in order of chapter for speed.
-- Those from the crosswalk are all on or before entry, so they only leave people out.
select member, chapter, code, min(age_days) as age_days
from diagnoses
join codes using (code)
where origin in ('diagnosis', 'crosswalk') and (is_primary or not $is_primary_only)
group by all
order by chapter
