"""Phecodes and code lists, in small invented files with the columns of the published ones."""

import pytest
from clinic import counts, write_clinic
from support import checked, cli, context_of

from diseasemap_assets.outcomes.lists.finding import names_in
from diseasemap_assets.plumbing.errors import StudyError

MAP_12 = """ICD10,PHECODE,Excl. Phecodes,Excl. Phenotypes
A04,8.5,001-009.99,x
A04.7,8.52,001-009.99,x
A00-A09.9,8,001-009.99,x
E10,250.1,249-250.99,x
E11,250.2,249-250.99,x
E11.2,250.22,249-250.99,x
E14,250,249-250.99,x
R73,250.4,249-250.99,x
N40,600,600-602.99,x
"""
INFO_12 = """"phecode","phenotype","phecode_exclude_range","sex","rollup","leaf","category_number","category"
"008","Gut infection","001-009.99","",1,0,1,"infections"
"008.5","Bacterial","001-009.99","Both",1,0,1,"infections"
"008.52","Difficile","001-009.99","Both",1,1,1,"infections"
"250","Diab\xe8te","249-250.99","Both",1,0,3,"endocrine"
"250.1","Type 1","249-250.99","Both",1,1,3,"endocrine"
"250.2","Type 2","249-250.99","Both",1,0,3,"endocrine"
"250.22","Type 2, renal","249-250.99","Both",1,1,3,"endocrine"
"250.4","Abnormal glucose","249-250.99","Both",0,1,3,"endocrine"
"600","Prostate","600-602.99","Male",1,1,11,"urinary"
""".encode("latin-1")
FILES_12 = {"map.csv": MAP_12, "info.csv": INFO_12}
PHECODES = '[outcomes]\ndiseases = { phecodes = "map.csv", info = "info.csv" }'
ONLY_A_MAP = '[outcomes]\ndiseases.phecodes = "map.csv"'
MAP_X = "code,vocabulary_id,phecode\nI21.9,ICD10CM,CV_404.1\nI25.10,ICD10CM,CV_404.2\n410.9,ICD9CM,CV_404.1\n"
INFO_X = "phecode,phecode_string,category,sex\nCV_404,Ischaemia,Heart,Both\n"
INFO_X += "CV_404.1,MI,Heart,Both\nCV_404.2,CAD,Heart,Both\n"


def test_phecodes_roll_up_and_have_their_sex_titles_and_exclusion_ranges(tmp_path):
    records = [(0, "", "E11.23", 10), (1, "", "E11.9", 20), (2, "", "E10", -5), (2, "", "E11", 9), (3, "", "R73.9", 30)]
    records += [(3, "", "E11", 40), (4, "", "A04.7", 5)]
    study = write_clinic(tmp_path, "", records, settings=PHECODES, **FILES_12)
    assert counts(study) == {
        **{"008": (0, 1), "008.5": (0, 1), "008.52": (0, 1), "600": (0, 0)},
        # The third person had type 1 already. The fourth's abnormal glucose is no diabetes, and ends follow-up.
        **{"250": (1, 2), "250.1": (1, 0), "250.2": (1, 2), "250.22": (1, 1), "250.4": (1, 1)},
    }
    about = checked(study, "diseases").rows_by_key("disease", named=True, unique=True)
    assert (about["250"]["title"], about["250"]["category"], about["600"]["sex"]) == ("Diab\xe8te", "endocrine", "male")
    assert "are not used (1 row, such as A00-A09.9)" in cli("check", study)


def test_a_code_counts_only_as_its_longest_mapped_prefix(tmp_path):
    files = {"map.csv": "icd10,phecode\nI25,411\nI25.2,412\n"}
    records = [(0, "", "I25.21", 5), (1, "", "I25.9", 5), (2, "", "I25.8", 5)]
    study = write_clinic(tmp_path, "", records, settings=ONLY_A_MAP, **files)
    assert counts(study, "n_cases") == {"411": (2,), "412": (1,)}


@pytest.mark.parametrize(
    ("level", "fitted"),
    [(0, "008 250 600"), (1, "008.5 250.1 250.2 250.4 600"), (2, "008.52 250.1 250.22 250.4 600")],
)
def test_an_atlas_fits_one_level_of_phecodes(level, fitted, tmp_path):
    settings = PHECODES.replace(" }", f", level = {level} }}")
    files = FILES_12 | {"study.toml": settings.replace("outcomes", "biomarkers")}
    study = write_clinic(tmp_path, "", [(0, "", "E11", 5)], **files)
    assert names_in(context_of(study).lists["biomarkers"]) == fitted.split()


def test_a_map_of_the_other_edition_is_refused(tmp_path):
    records = [(0, "icd10", "I21.9", 5), (1, "icd9", "410.91", 5)]
    files = {"map.csv": MAP_X, "info.csv": INFO_X}
    with pytest.raises(StudyError, match="maps ICD-10-CM, but the release is in the WHO's"):
        counts(write_clinic(tmp_path, "", records, settings=PHECODES, **files))
    study = write_clinic(tmp_path, "", records, settings=PHECODES, release='icd10 = "cm"', **files)
    assert counts(study, "n_cases") == {"CV_404": (2,), "CV_404.1": (2,), "CV_404.2": (0,)}
    with pytest.raises(StudyError, match="maps the WHO's ICD-10, but the release is in ICD-10-CM"):
        counts(write_clinic(tmp_path, "", records, settings=PHECODES, release='icd10 = "cm"', **FILES_12))
    with pytest.raises(StudyError, match="maps only ICD-9, but"):
        only_icd9 = {"map.csv": "ICD9,PheCode\n410.9,411.2\n"}
        counts(write_clinic(tmp_path, "", [*records, (2, "icd10", "I10", 5)], settings=ONLY_A_MAP, **only_icd9))
    with pytest.raises(StudyError, match="may be of another version"):
        counts(write_clinic(tmp_path, "", records, settings=PHECODES, **files | {"info.csv": INFO_12}))


CALIBER = {
    "lists/secondary/ICD_mi.csv": "Disease,ICD10code,ICD10codeDescr,Category\n"
    "MI,I21,x,Diagnosis of MI\nMI,I25.2,x,History of MI\n",
    "lists/primary/CPRD_mi.csv": "Disease,Readcode,Medcode,ReadcodeDescr,Category\n"
    "MI,G30..00,1,x,Diagnosis of MI\nMI,3233,2,x,ECG\n",
    "lists/README.txt": "Some lists.",
}
RECORDS = [(0, "icd10", "I21.0", 5), (1, "icd10", "I25.2", 5), (2, "read2", "3233.", 5), (3, "ctv3", "G30..", 5)]
COVERED = [(person, "gp", 0, 9) for person in range(4)]


def with_lists(folder, options="", files=CALIBER):
    settings = f'[outcomes]\ndiseases = {{ codelists = "lists"{options and ", " + options} }}'
    return write_clinic(folder, "", RECORDS, COVERED, settings=settings, **files)


@pytest.mark.parametrize(
    ("options", "n_cases"),
    [
        ("", 3),
        ('history = ["history of"]', 2),
        ('vocabulary = "icd10"', 2),
        ("also_ctv3 = true", 4),
        ("min_records = 2", 0),
    ],
)
def test_the_files_of_one_disease_are_one_definition(options, n_cases, tmp_path):
    assert counts(with_lists(tmp_path, options), "n_cases") == {"MI": (n_cases,)}


def test_a_list_that_names_no_vocabulary_takes_the_stated_one_and_its_files_name(tmp_path):
    files = {"lists/heart-attack-2020.csv": "code,term\nG30..,x\n", "lists/old.csv": "CTV3ID,Description\nX200E,x\n"}
    assert counts(with_lists(tmp_path, 'vocabulary = "ctv3"', files), "n_cases") == {
        "heart-attack-2020": (1,),
        "old": (0,),
    }


@pytest.mark.parametrize(
    ("options", "files", "message"),
    [
        ("", {"lists/a.csv": "code,term\nG30..,x\n"}, "does not name its vocabulary"),
        ("", {"lists/a.csv": "term\nx\n"}, "has no column named code"),
        ('vocabulary = "ctv3"', {"lists/a.csv": "code,term\nG30..,x\n,y\n"}, "line 3, column code: a blank code"),
        ('vocabulary = "ctv3"', CALIBER, "none is in ctv3"),
        ('history = ["Past"]', CALIBER, "no code's category starts with that"),
        ("level = 1", CALIBER, "level is a setting of phecodes"),
        ('vocab = "x"', CALIBER, "Did you mean vocabulary"),
    ],
)
def test_a_mistake_with_code_lists_is_named(options, files, message, tmp_path):
    with pytest.raises(StudyError, match=message):
        counts(with_lists(tmp_path, options, files))
