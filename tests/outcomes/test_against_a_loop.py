"""The engine, from files to tables, against the rule applied to one person at a time."""

from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from clinic import write_clinic
from hypothesis import given, settings
from hypothesis import strategies as st
from support import checked

# No code here is ICD-9, and none in the registry is ICD-10, so nothing but a definition's rows marks prevalence.
KINDS = {
    ("icd10", "hospital"): ["K40", "K401", "K409", "I21"],
    ("icd10", "death"): ["K401", "I21"],
    ("opcs4", "hospital"): ["K40", "K401"],
    ("opcs4", "registry"): ["K401"],
    ("read2", "gp"): ["G30..", "g30..", "G300."],
    ("ctv3", "gp"): ["G30.."],
}
N_PEOPLE, LAST_DAY = 60, 12


def some_people(random):
    """With few days and codes, so that records often meet each other, and the ends of follow-up and of cover."""
    people, records, spells = [], [], []
    for person in range(N_PEOPLE):
        people.append({"sex": random.choice("FFM"), "exit": random.randint(5, LAST_DAY)})
        for vocabulary, source in random.choices(random.sample(list(KINDS), 2), k=random.randint(0, 8)):
            day = random.choice([None, -1, 0]) if random.random() < 0.05 else random.randint(1, LAST_DAY + 1)
            stay = day // 3 + 1 if day is not None and source == "hospital" else None
            records.append((person, vocabulary, random.choice(KINDS[vocabulary, source]), day, source, stay))
        for source in ("gp", "registry"):
            start = random.choice([-5, -5, 0, 1])
            for _ in range(random.randint(0, 3)):
                end = start + random.randint(0, 9)
                spells.append((person, source, start, end))
                start = end + random.randint(0, 2)
    return people, records, spells


@st.composite
def a_row(draw, roles=("case", "history", "related")):
    vocabulary = draw(st.sampled_from(sorted({name for name, _ in KINDS})))
    own = {source: codes for (name, source), codes in KINDS.items() if name == vocabulary}
    sources = draw(st.lists(st.sampled_from(list(own)), min_size=1, unique=True))
    codes = draw(st.lists(st.sampled_from(next(iter(own.values()))), min_size=1, unique=True))
    excepted = draw(st.sampled_from([[], ["K401"]])) if codes[0] == "K40" else []
    return vocabulary, codes, excepted, sources, draw(st.sampled_from(roles))


A_DEFINITION = st.tuples(
    st.tuples(a_row(["case"]), st.lists(a_row(), max_size=3)).map(lambda rows: [rows[0], *rows[1]]),
    st.integers(1, 3),
    st.sampled_from(["both", "both", "female"]),
)


def matches(row, record):
    vocabulary, codes, excepted, sources, _ = row
    _, own_vocabulary, code, _, source, _ = record
    is_among = (
        (lambda listed: code in listed)
        if vocabulary in ("read2", "ctv3")
        else (lambda listed: code.startswith(tuple(listed)))
    )
    return own_vocabulary == vocabulary and source in sources and is_among(codes) and not is_among(excepted)


def one_person(person, records, spells, limited, rows, min_records, sex):
    """What becomes of them: a reason to leave them out, or their days at risk and whether they are a case."""
    if sex == "female" and person["sex"] == "M":
        return "n_of_other_sex"
    last_day = person["exit"]
    for source in limited & {source for row in rows if row[4] == "case" for source in row[3]}:
        covered = {day for _, own, start, end in spells if own == source for day in range(start, end + 1)}
        if 0 not in covered:
            return "n_not_covered"
        last_day = min(last_day, next(day for day in range(99) if day + 1 not in covered))
    found = [(record[3] or 0, row[4], record) for record in records for row in rows if matches(row, record)]
    if any(day <= 0 for day, _, _ in found):
        return "n_prevalent"
    if last_day == 0:
        return "n_not_followed"
    stays_seen, n_days = set(), 0
    for day in range(1, last_day + 1):
        today = [record for own_day, role, record in found if own_day == day and role == "case"]
        n_days += any(stay is None or stay not in stays_seen for *_, stay in today)
        stays_seen |= {stay for *_, stay in today}
        if n_days == min_records or any(record[4] == "death" for record in today):
            return day, True
        if any(own_day == day and role == "related" for own_day, role, _ in found):
            return day, False
    return last_day, False


@given(st.integers(0, 2**32), st.lists(A_DEFINITION, min_size=8, max_size=8))
@settings(max_examples=25)
def test_the_counts_are_those_of_a_loop_over_people(seed, definitions):
    people, records, spells = some_people(Random(seed))
    lines = ["disease,vocabulary,codes,except,sources,role,min_records,sex"]
    for name, (rows, min_records, sex) in enumerate(definitions):
        for vocabulary, *lists, role in rows:
            lines.append(f"d{name},{vocabulary},{','.join(map(' '.join, lists))},{role},{min_records},{sex}")
    with TemporaryDirectory() as folder:
        study = write_clinic(Path(folder), "\n".join(lines), records, spells, people)
        counted, by_source, by_age = checked(study, "outcome_counts", "outcome_first_sources", "outcome_onsets")

    limited = {spell[1] for spell in spells}
    for name, definition in enumerate(definitions):
        expected = Counter()
        for row, person in enumerate(people):
            own_records, own_spells = ([each for each in rows if each[0] == row] for rows in (records, spells))
            match one_person(person, own_records, own_spells, limited, *definition):
                case (days, is_case):
                    expected.update(n_participants=1, n_cases=is_case, days=days)
                case reason:
                    expected[reason] += 1
        found = counted.filter(disease=f"d{name}").row(0, named=True)
        found["days"] = round(found["person_years"] * 365.25)
        names = "n_of_other_sex n_not_covered n_prevalent n_not_followed n_participants n_cases days".split()
        assert {each: found[each] for each in names} == {each: expected[each] for each in names}
        assert sum(n for each, n in found.items() if each.startswith("n_prevalent_by")) == found["n_prevalent"]
        assert [rows.filter(disease=f"d{name}")["n_cases"].sum() for rows in (by_source, by_age)] == [
            found["n_cases"]
        ] * 2
