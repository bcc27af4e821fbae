"""`diseasemap init`: the files that a new study starts from."""

import csv
import io
from pathlib import Path

from diseasemap_assets.analyses.catalogue import STUDY_SETTINGS
from diseasemap_assets.outcomes.vocabularies import icd10
from diseasemap_assets.outcomes.vocabularies.builtin import builtin_list
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.blood_tests import BLOOD_TESTS
from diseasemap_assets.sources.ukb.fields import TITLES, first_occurrence_fields
from diseasemap_assets.study.toml_files import template

OPTIONAL_FIELDS = (
    {21000: "the covariate ethnicity"}
    | dict.fromkeys([40001, 40002], "definitions by cause of death")
    | dict.fromkeys([41272, 41282, 41200, 41260], "definitions in OPCS-4")
    | dict.fromkeys([20002, 20008], "definitions by self-report")
)
STUDY_HEADER = "## Every setting is optional. Remove the # before one to change it.\n\n"
RELEASE_TEMPLATE = """\
## Copy this to releases/<name>/release.toml once that folder's files are all there.
format = "ukb"  # or "tables", or "omop"
# data = "/mnt/project/export"  # where the files are, if not beside release.toml

## For "ukb" only: the dates to which this release's hospital records are complete. UK Biobank publishes them.
[censoring]
# england = 2022-10-31
# scotland = 2022-08-31
# wales = 2022-05-31

## Other sources end on their own dates. Each is needed only if a definition's cases come from that source.
# [censoring.gp]
# england_vision = 2017-05-31
# england_tpp = 2016-05-31
# scotland = 2017-03-31
# wales = 2017-08-31
# [censoring.registry]
# england = 2023-05-31
# scotland = 2023-09-30
# wales = 2016-12-31
# [censoring.death]
# england = 2024-08-31
# scotland = 2024-11-30
# wales = 2024-08-31

## A discharge database to validate the map against.
# [[validation]]
# name = "nis"
# format = "nis"
# path = "NIS_2016_Core.ASC"
# layout = "FileSpecifications_NIS_2016_Core.TXT"
"""


def as_csv(header: list[str], rows: list[tuple[object, ...]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def start_study(folder: Path) -> str:
    blood = {test.field for test in BLOOD_TESTS.values()}
    core = {field: title for field, title in TITLES.items() if field not in blood and field not in OPTIONAL_FIELDS}
    fields: list[tuple[object, ...]] = [(field, title, "both atlases") for field, title in core.items()]
    fields += [(field, TITLES[field], "the biomarker atlas") for field in sorted(blood)]
    fields += [(field, TITLES[field], f"optional: {use}") for field, use in OPTIONAL_FIELDS.items()]
    fields += [
        (field, f"Date {code} first reported", "optional: prevalent disease")
        for field, code in first_occurrence_fields().items()
    ]
    diseases: list[tuple[object, ...]] = [
        (each.name, " ".join(map(icd10.dotted, each.codes)), each.category, each.sex, each.title, each.reason)
        for each in builtin_list(is_by_chapter=True)
    ]
    files = {
        "study.toml": STUDY_HEADER + template(STUDY_SETTINGS),
        "release.example.toml": RELEASE_TEMPLATE,
        "ukb_fields.csv": as_csv(["field_id", "title", "needed_for"], fields),
        "diseases.example.csv": as_csv(["disease", "codes", "category", "sex", "title", "reason"], diseases),
    }
    if existing := [name for name in files if (folder / name).exists()]:
        raise StudyError(f"{folder / existing[0]} already exists, and was left as it is. Choose another folder.")
    (folder / "releases").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return f"""\
Started a study in {folder}:
  study.toml             every setting, commented out
  release.example.toml   what each release must say about itself
  ukb_fields.csv         the UK Biobank fields to export
  diseases.example.csv   the built-in disease list (model-labelled); edit it and save it as diseases.csv to use your own

From UK Biobank, export eid and these fields (the baseline visit, with every array index and registry instance):
  {" ".join(map(str, core))}
  blood tests: {min(blood)} to 30300 and 30600 to {max(blood)}, in steps of 10 (the repeat visit is optional)
  first occurrences (optional; they mark prevalent disease): the {len(first_occurrence_fields()):,} date fields \
{min(first_occurrence_fields())} to {max(first_occurrence_fields())} in ukb_fields.csv
For definitions that read other records, also:
  causes of death        40001 and 40002, or the death_cause table
  operations             41272 and 41282 (and the main ones, 41200 and 41260), or the hesin_oper and hesin tables
  self-reported illness  20002 and 20008, at every instance
  GP records             the gp_clinical and gp_registrations tables
  min_records            the hesin and hesin_diag tables, as the summary fields hold only first dates

For another cohort, set format = "tables" in release.toml, and name its covariates in study.toml. It needs:
  participants.csv       person_id, sex, birth_date, entry_date and exit_date (or entry_age and exit_age), variables
  diagnoses.csv          person_id, code, date (or age); optionally vocabulary and source
  coverage.csv           person_id, source, start_date, end_date, if a source covers only some people or years

Put the files and any withdrawal list in {folder / "releases" / "<name>"}, add release.toml, and then:
  diseasemap check {folder}
  diseasemap run {folder}"""
