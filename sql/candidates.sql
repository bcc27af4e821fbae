-- The first record of each code that can end follow-up in the risk-factor atlas, in order of chapter for speed.
-- An ICD-9 record counts only on or before entry, in each chapter that the crosswalk leads it to.
select member, chapter, category, code_id, min(age_days) as age_days
from diagnoses
join chapter_codes using (code_id)
join cohort using (member)
where (is_primary or not $is_primary_only) and (age_days <= entry_age_days or not is_by_crosswalk)
group by all
order by chapter
