-- The recorded codes that belong to each disease. A listed code matches every code that starts with it, and a
-- label matches only itself.
select distinct listed.disease, listed.code as listed_code, recorded.code
from listed
join recorded
    on left(recorded.code, 3) = left(listed.code, 3)
    and if($by_prefix, starts_with(recorded.code, listed.code), recorded.code = listed.code)
order by all
