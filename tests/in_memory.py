"""From a few records to their outcomes, with no files."""

from functools import partial
from types import SimpleNamespace

import polars as pl

from diseasemap_assets.cohort import tables
from diseasemap_assets.cohort.diagnoses import member_records
from diseasemap_assets.outcomes.coding import code_cells
from diseasemap_assets.outcomes.disease import Clause, Disease
from diseasemap_assets.outcomes.lists.finding import DiseaseLists
from diseasemap_assets.outcomes.outcome import Outcomes
from diseasemap_assets.outcomes.records import RecordIndex
from diseasemap_assets.outcomes.selection import Selection
from diseasemap_assets.outcomes.tables import DISEASES
from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.kinds import Wanted
from diseasemap_assets.sources.records import Records
from diseasemap_assets.study.release_settings import ReleaseSettings

SOURCE_OF = {"history": "baseline", "registry": "registry"}


def in_memory(people, records, **definitions):
    """Records are (person, code, day, kind), and each definition is its codes or its clauses."""
    members = people.with_row_index("member").with_columns(person="member", birth_day=0)
    members = members if "has_died" in members else members.with_columns(has_died=False)
    members = members.cast({"entry_age_days": pl.Int32, "exit_age_days": pl.Int32})
    person, code, day, kind = pl.DataFrame(records, orient="row")
    about = {"source": kind.replace_strict(SOURCE_OF, default=None), "is_primary": kind == "primary"}
    read = Records(members, {}, [CodeColumn.of("", person, code, day, **about)], Findings())
    meanings = code_cells(read.codes, ReleaseSettings(format="tables"), Wanted(), read.findings).meanings
    recorded, diagnoses = member_records(members, read, meanings)
    clauses = {
        name: (Clause(tuple(own.split())),) if isinstance(own, str) else own for name, own in definitions.items()
    }
    lists = DiseaseLists({"risk_factors": [Disease(name, own) for name, own in clauses.items()]})
    selection = Selection(lists, recorded, tables.CONCEPT_NAMES.empty())
    index = RecordIndex(diagnoses, recorded, len(members))
    diseases, codes = DISEASES.typed(selection.diseases(members, index, "icd10", "who")), selection.disease_codes()
    outcomes = partial(
        Outcomes, members, index, recorded, tables.COVERAGE.empty(), tables.STAYS.empty(), diseases, codes
    )
    return SimpleNamespace(frames=(members, diagnoses, recorded, diseases, codes), outcomes=outcomes, diseases=diseases)
