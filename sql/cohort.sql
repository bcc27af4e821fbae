-- Everyone in the release, with the first reason to drop them, or with their follow-up as ages in days.
with follow_up as (
    select *, least(censor_day, death_day, lost_day) as exit_day
    from participants
)
select
    person,
    person_id,
    sex,
    birth_year,
    birth_day,
    entry_day - birth_day as entry_age_days,
    exit_day - birth_day as exit_age_days,
    coalesce(death_day = exit_day, false) as has_died,
    -- Hashes of the id, so that a person stays in the same set and fold in every release.
    ('0x' || left(md5($seed || ':split:' || person_id), 8))::bigint / 4294967296 as split_draw,
    ('0x' || left(md5($seed || ':fold:' || person_id), 8))::bigint as fold_draw,
    case
        when is_withdrawn then 'withdrawn'
        when is_excluded then 'excluded'
        when not is_included then 'not_included'
        when sex is null or birth_day is null or entry_day is null or exit_day is null then 'incomplete'
        when exit_day <= entry_day then 'no_follow_up'
    end as drop_reason
from follow_up
order by person_id
