"""ICD-10 codes: their spelling, chapters, titles, and what the US modification (ICD-10-CM) adds and lacks."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cache
from string import ascii_uppercase, digits

import simple_icd_10

from .cms import cms_table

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
SHAPE = re.compile(r"([A-Z]\d[0-9A-Z]|QA\d)[0-9A-Z]{0,4}")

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


def normalise(word: str) -> str | None:
    """`i21.0` and `I210` give I210, and `M45X0` gives M45. What is not a code gives None."""
    code = re.sub(r"^(...)X.*", r"\1", word.upper().rstrip("-").replace(".", ""))
    return code if SHAPE.fullmatch(code) else None


def chapter(code: str) -> str:
    starts = list(CHAPTERS)
    start = starts[bisect_right(starts, code[:3]) - 1]
    return CHAPTERS[start][0]


def is_cancer(code: str) -> bool:
    """C00-C97, but for non-melanoma skin cancer."""
    return "C00" <= code[:3] <= "C97" and code[:3] != "C44"


@cache
def _cm_codes() -> frozenset[str]:
    """Every code of ICD-10-CM, with its ancestors."""
    lines = cms_table("ICD_10_CM_2024_release/icd10cm-codes-2024.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(line[:length].rstrip() for line in lines for length in range(3, 8))


def is_in_cm(code: str) -> bool:
    return code in _cm_codes()


def is_in_who(code: str) -> bool:
    return code[:3] in RETIRED or bool(simple_icd_10.is_category_or_subcategory(code))


def is_only_in_cm(code: str) -> bool:
    return is_in_cm(code) and not is_in_who(code)


def lacks_all(edition: str, codes: Iterable[str]) -> bool:
    """Whether data in this edition, "who" or "cm", could hold none of these listed codes."""
    if edition == "cm":
        return all(is_in_who(code) and not is_in_cm(code) for code in codes)
    return all(code[:3] in CM_ONLY for code in codes)


@cache
def categories(with_cm: bool = True) -> tuple[str, ...]:
    who = {code for code in simple_icd_10.get_all_codes(False) if simple_icd_10.is_category(code)}
    return tuple(sorted(who | set(RETIRED) | (set(CM_ONLY) if with_cm else set())))


@cache
def unnamed_categories() -> tuple[str, ...]:
    """Those that a national edition or a registry may have, as C42 and Z3A."""
    possible = (f"{letter}{tens}{last}" for letter in ascii_uppercase for tens in digits for last in f"{digits}AB")
    return tuple(sorted(set(possible) - set(categories())))


def between(first: str, last: str, among: Iterable[str] | None = None) -> list[str]:
    """The categories from `first` to `last`. One that ends in a letter goes with the tens that it starts."""
    candidates = categories() if among is None else among
    return [code for code in candidates if first <= (code if code[2].isdigit() else code[:2] + "9") <= last]


def dotted(code: str) -> str:
    return f"{code[:3]}.{code[3:]}" if len(code) > 3 else code


def title(code: str) -> str:
    """The title of the code, or of its nearest known ancestor."""
    for length in range(len(code), 2, -1):
        if simple_icd_10.is_category_or_subcategory(code[:length]):
            return str(simple_icd_10.get_description(code[:length]))
    return (RETIRED | CM_ONLY).get(code[:3], dotted(code))


def title_of(codes: Sequence[str]) -> str:
    if len(codes) > 2 and len({code[:3] for code in codes}) == 1:
        return f"{title(codes[0][:3])} (part)"
    titles = list(dict.fromkeys(title(code) for code in codes))
    return "; ".join(titles[:2]) + ("; and others" if len(titles) > 2 else "")
