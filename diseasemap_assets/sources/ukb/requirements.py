"""What a UK Biobank release must have for a study. All that is missing is named at once, before the long read."""

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.blood_tests import BLOOD_TESTS
from diseasemap_assets.sources.files.tabular import Table
from diseasemap_assets.sources.kinds import Kind, Wanted
from diseasemap_assets.sources.records import Request
from diseasemap_assets.study.folder import Release

from .extract import ParticipantFile
from .fields import Column, describe
from .settings import UkbSettings
from .variables import source_of

Tables = dict[str, list[Table]]
HOSPITAL_FIELDS = {"primary": (41202, 41262), "any": (41270, 41280)}
# The fields that hold each other kind of record, and the table that can take their place.
HOLDERS = {
    Kind("hospital", "opcs4"): ((41272, 41282), "hesin_oper"),
    Kind("registry", "icd10"): ((40006, 40005), None),
    Kind("death", "icd10"): ((40001,), "death_cause"),
    Kind("self_report", "self_report"): ((20002, 20008), None),
}
EVERY_RECORD_IS_IN = {"icd10": "hesin_diag", "icd9": "hesin_diag", "opcs4": "hesin_oper"}


def require_fields(release: Release, request: Request, files: list[ParticipantFile], tables: Tables) -> None:
    if not files:
        raise StudyError(f"{release.data} has no participant file: a table with an eid column and UK Biobank fields.")
    has_half = ("hesin" in tables) != ("hesin_diag" in tables)
    has_summary = any(Column(41202) in file.columns for file in files)
    if has_half and not has_summary and request.wanted.reads("hospital", "icd10"):
        raise StudyError(f"{release.data} has only one of the hesin and hesin_diag tables; export the other too.")
    needed = dict.fromkeys([31, 34, 53], "") | ({} if "death" in tables else {40000: "or the death table"})
    censoring = release.settings_as(UkbSettings).censoring
    if any(len(set(each.days.values())) > 1 for each in (censoring, censoring.registry, censoring.death) if each):
        needed[54] = "for each person's censoring date"
    needed |= _diagnosis_fields(request, files, tables)
    for kind, (fields, table) in HOLDERS.items():
        if (disease := request.wanted.kinds.get(kind)) and table not in tables:
            needed |= dict.fromkeys(fields, f"for {disease}" + (f", or the {table} table" if table else ""))
    for name, setting in request.variables.items():
        if (source := source_of(name)) and not any(file.table.find(name) for file in files):
            needed[source.field] = f"for {name} in {setting}"

    present = {column.field for file in files for column in file.columns if column.instance == 0}
    asked = {source.column for name in request.variables if (source := source_of(name))}
    present |= {column.field for file in files for column in file.columns if column in asked}
    missing = [f"  {describe(field)} {why}".rstrip() for field, why in needed.items() if field not in present]
    gp_tables = {"gp_clinical": request.wanted.reads("gp"), "gp_registrations": request.wanted.dated.get("gp")}
    missing += [
        f"  the {name} table for {disease}" for name, disease in gp_tables.items() if disease and name not in tables
    ]
    if missing:
        names = ", ".join(file.table.path.name for file in files)
        raise StudyError(
            "\n".join(
                [
                    f"The files in {release.data} (with the participants in {names}) lack these; export them too:",
                    *missing,
                ]
            )
        )


def _diagnosis_fields(request: Request, files: list[ParticipantFile], tables: Tables) -> dict[int, str]:
    positions = {*request.positions}
    blood_fields = {test.field for test in BLOOD_TESTS.values()}
    if any(column.field in blood_fields for file in files for column in file.columns):
        positions.add(request.position_of_blood_tests or "")
    if not request.wanted.reads("hospital", "icd10") or {"hesin", "hesin_diag"} <= set(tables):
        return {}
    fields = [field for position, own in HOSPITAL_FIELDS.items() if position in positions for field in own]
    needed = dict.fromkeys(fields, "or the hesin and hesin_diag tables")
    if 41202 in needed:
        needed[41202] += '; or set position = "any" in study.toml, which needs fields 41270 and 41280 instead'
    return needed


def require_last_days(release: Release, wanted: Wanted) -> None:
    censoring = release.settings_as(UkbSettings).censoring
    undated = [
        source for source in ("gp", "registry", "death") if source in wanted.dated and not getattr(censoring, source)
    ]
    if undated:
        sections = ", ".join(f"[censoring.{source}] for {wanted.dated[source]}" for source in undated)
        raise StudyError(
            f"{release.settings_file} needs {sections}. Give england, scotland and wales there, with the day to which "
            "that source's records are complete. These change with each release, so there is no default."
        )


def require_every_record(release: Release, wanted: Wanted, tables: Tables) -> None:
    for kind, disease in wanted.repeated.items():
        table = EVERY_RECORD_IS_IN.get(kind.vocabulary)
        if kind.source == "hospital" and table and not {"hesin", table} <= set(tables):
            raise StudyError(
                f"{disease} has min_records, but the summary fields in {release.data} hold only the first date of each "
                f"code. Export the hesin and {table} tables, or remove min_records from the disease list."
            )
