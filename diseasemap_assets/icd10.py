"""ICD-10 codes: their spelling, chapters, titles, and what the US modification (ICD-10-CM) adds and lacks."""

from bisect import bisect_right
from functools import cache

import polars as pl
import simple_icd_10

# Each chapter's first category. A letter in the second or third place (C4A, D3A, O9A, QA0) sorts inside it.
CHAPTERS = {
    "A00": ("A00-B99", "Infectious"),
    "C00": ("C00-D49", "Neoplasms"),
    "D50": ("D50-D89", "Blood and immune"),
    "E00": ("E00-E90", "Endocrine and metabolic"),
    "F00": ("F00-F99", "Mental and behavioural"),
    "G00": ("G00-G99", "Nervous system"),
    "H00": ("H00-H59", "Eye"),
    "H60": ("H60-H95", "Ear"),
    "I00": ("I00-I99", "Circulatory"),
    "J00": ("J00-J99", "Respiratory"),
    "K00": ("K00-K93", "Digestive"),
    "L00": ("L00-L99", "Skin"),
    "M00": ("M00-M99", "Musculoskeletal"),
    "N00": ("N00-N99", "Genitourinary"),
    "O00": ("O00-O99", "Pregnancy"),
    "P00": ("P00-P96", "Perinatal"),
    "Q00": ("Q00-Q99", "Congenital"),
    "R00": ("R00-R99", "Symptoms and signs"),
    "S00": ("S00-T98", "Injury and poisoning"),
    "U00": ("U00-U99", "Special purposes"),
    "V00": ("V01-Y98", "External causes"),
    "Z00": ("Z00-Z99", "Contact with health services"),
}
CHAPTER_TITLES = dict(CHAPTERS.values())
SHAPE = r"^([A-Z]\d[0-9A-Z]|QA\d)[0-9A-Z]{0,4}$"

# Categories that UK records still hold but the WHO's 2019 edition has dropped.
RETIRED = {"A90": "Dengue fever", "A91": "Dengue haemorrhagic fever", "B59": "Pneumocystosis", "I84": "Haemorrhoids"}
CM_ONLY = {
    "B10": "Other human herpesviruses",
    "C4A": "Merkel cell carcinoma",
    "C7A": "Malignant neuroendocrine tumours",
    "C7B": "Secondary neuroendocrine tumours",
    "D3A": "Benign neuroendocrine tumours",
    "D49": "Neoplasms of unspecified behaviour",
    "D78": "Procedural complications of the spleen",
    "E08": "Diabetes due to an underlying condition",
    "E09": "Drug-induced diabetes",
    "E36": "Procedural complications of the endocrine system",
    "G65": "Sequelae of polyneuropathies",
    "G89": "Pain, not elsewhere classified",
    "I16": "Hypertensive crisis",
    "I1A": "Other hypertension",
    "I5A": "Non-ischaemic myocardial injury",
    "I75": "Atheroembolism",
    "I76": "Septic arterial embolism",
    "I96": "Gangrene",
    "J4A": "Chronic lung allograft dysfunction",
    "K68": "Disorders of the retroperitoneum",
    "K94": "Complications of digestive stomas",
    "K95": "Complications of bariatric procedures",
    "L49": "Exfoliation due to erythematous conditions",
    "L76": "Procedural complications of the skin",
    "M04": "Autoinflammatory syndromes",
    "M1A": "Chronic gout",
    "M26": "Dentofacial anomalies",
    "M27": "Other diseases of the jaws",
    "M97": "Periprosthetic fracture",
    "N52": "Male erectile dysfunction",
    "N53": "Other male sexual dysfunction",
    "N65": "Deformity of reconstructed breast",
    "R37": "Sexual dysfunction, unspecified",
    "R88": "Abnormal findings in other body fluids",
    "R97": "Abnormal tumour markers",
}
NOT_IN_CM = frozenset(
    """A16 A97 B21 B22 B23 B24 B98 C42 C97 E12 E14 E90 F00 F38 F61 F62 F83 F92 G22 G41 H03 H06 H13 H19 H45 H48 H58 I64
    I84 I98 J46 K07 K10 K93 M03 M09 M68 M73 M82 O05 O06 O81 O83 O84 O95 O96 O97 P20 P21 P75 R02 R72 R95 R96 R98 S18
    T00 T01 T02 T03 T04 T05 T06 T08 T09 T10 T11 T12 T13 T29 T35 T90 T91 T92 T93 T94 T95 T96 T97 T98""".split()
)


def normalise(text: pl.Expr) -> pl.Expr:
    """`i21.0`, `I21.0 Acute ...` and `I210` give I210, and `M45X0` gives M45. What is not a code gives null."""
    code = (
        text.str.strip_chars()
        .str.to_uppercase()
        .str.extract(r"^([0-9A-Z.]+)(?:[\s:†*+-]|$)")
        .str.replace_all(".", "", literal=True)
        .str.replace(r"^(...)X.*", "${1}")
    )
    return pl.when(code.str.contains(SHAPE)).then(code)


def chapter(code: str) -> str:
    starts = list(CHAPTERS)
    return CHAPTERS[starts[bisect_right(starts, code[:3]) - 1]][0]


def is_cancer(code: str) -> bool:
    """C00-C97, but for non-melanoma skin cancer."""
    return "C00" <= code[:3] <= "C97" and code[:3] != "C44"


def is_icd9_cancer(text: pl.Expr) -> pl.Expr:
    category = text.str.extract(r"^\s*(\d{3})").cast(pl.Int16)
    return (category.is_between(140, 208) & (category != 173)).fill_null(False)


@cache
def categories(with_cm: bool = True) -> tuple[str, ...]:
    who = {code for code in simple_icd_10.get_all_codes(False) if simple_icd_10.is_category(code)}
    return tuple(sorted(who | set(RETIRED) | (set(CM_ONLY) if with_cm else set())))


def between(first: str, last: str) -> list[str]:
    """The categories from `first` to `last`. One that ends in a letter goes with the tens that it starts."""
    return [code for code in categories() if first <= (code if code[2].isdigit() else code[:2] + "9") <= last]


def dotted(code: str) -> str:
    return f"{code[:3]}.{code[3:]}" if len(code) > 3 else code


def title(code: str) -> str:
    """The title of the code, or of its nearest known ancestor."""
    for length in range(len(code), 2, -1):
        if simple_icd_10.is_category_or_subcategory(code[:length]):
            return str(simple_icd_10.get_description(code[:length]))
    return (RETIRED | CM_ONLY).get(code[:3], dotted(code))
