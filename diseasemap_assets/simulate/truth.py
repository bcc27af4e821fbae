"""The invented diseases: how common each is, and the effects planted in it."""

from dataclasses import dataclass

import numpy as np

from diseasemap_assets.analyses.risk_factors.population import PAPER_PROFILE
from diseasemap_assets.outcomes.disease import Clause, Disease
from diseasemap_assets.outcomes.vocabularies import icd10
from diseasemap_assets.outcomes.vocabularies.builtin import builtin_list, usual_category

# Rough UK Biobank frequencies: main diagnoses, then records in any position, in each 1,000 people who could have one.
FREQUENCIES: dict[tuple[float, float], str] = {
    (70, 110): "R07 R10",
    (45, 110): "K62 K29 K57 I25 K21 N92",
    (45, 65): "K40 M23 M17 H26 R31 K80 N39 C50 N81 N84 N40",
    (32, 60): "C44 M16 D12 I83 K52 R19 M54 G56 K63 K44 K30 M20 M25 M75 M79 N95 D25 C61",
    (22, 55): "L72 H25 I48 I20 I21 K22 R55 S52 K92 K20 M51 J18 S82 J34 L03 H02 R51 D17 N32 M19",
    (3, 260): "I10",
    (1, 130): "E78",
    (4, 75): "E11 J45 E66 E03 F32 F17",
    (12, 40): "R06 L98 K59 D64 N20 D22 R13 D50 J22 M72 D23 R04 M65 G47 R39 H33 R79 M67 R00 K42 K35 K31 R33 I63 I80 R11",
    (7, 22): """K43 C18 J33 K13 A09 K51 I26 K02 K60 N35 L82 M47 K81 M48 K56 K08 K25 S61 S72 S42 R35 G45 H40 L02 S01 I47
        L90 R42 C43 K04 N30 C67 H35 J44 H04 H00 L57 C34 M06 N13 N23 K85 K26 M15 M24 N83 N93 N80 N85 N50 N47 N48""",
    (3.5, 16): """J32 J38 R50 R91 K58 C20 M13 G57 A41 I50 G43 M70 M84 R56 K61 E04 J90 N31 R59 M77 D70 R05 K50 R20 D18
        K90 I35 M18 K83 L60 M50 R32 I49 N17 G40 F10 M81 E83 I73 I44 I95 E87 K76 N18 F41 M10 L40 H91 I51 J47 I67 N28 I34
        I71 I70 I65 J98 E86 L30 M43 H53 H43 D69 E05 E10 E21 G20 G62 J43 J84 J96 K86 L97 M35 R26 R41 R53 R63 S06 S22""",
}
SEEN_IN_BLOOD = """wbc haemoglobin mch mchc rdw platelets mpv albumin alp alt urea calcium creatinine crp cystatin_c ggt
    glucose hba1c hdl igf1 ldl phosphate triglycerides urate vitamin_d""".split()
KINDS = ("ordinary",) * 9 + ("sex_difference", "non_proportional", "no_effect")
OTHER_EFFECTS = {
    "deprivation=2": 0.04,
    "deprivation=3": 0.12,
    "education=post_16": 0.05,
    "education=to_16": 0.1,
    "hrt": 0.1,
    "children": 0.0,
}
MIDDLE_LEVELS = {
    "smoking=previous": "smoking=current",
    "alcohol=sometimes": "alcohol=regularly",
    "walking_pace=average": "walking_pace=slow",
}
# For each term of the profile. Yes/no terms have wider intervals than standardised ones, so they get larger effects.
GROUP_SPREAD = (0.55, 0.55, 0.55, 1.0, 1.0, 0.8, 1.0)
USUAL_EFFECT = (0, 0.08, 0, 0.15, 0.15, 0, 0.15)
SEX_GAP = 0.4  # in the log hazard ratio of BMI
BMI_DRIFT = -0.035  # the yearly change in that log hazard ratio, where hazards are not proportional


@dataclass(frozen=True)
class Planted:
    disease: Disease
    main_share: float
    any_share: float
    kind: str
    group: int  # from 1; diseases of a group share their effects and occur together. 0 for no effect
    age_slope: float
    effects: dict[str, dict[str, float]]  # sex -> term -> log hazard ratio
    biomarker_effects: dict[str, float]  # roughly the log hazard ratio per SD

    @property
    def bmi_drift(self) -> float:
        return BMI_DRIFT if self.kind == "non_proportional" else 0.0


def _catalogue(n_diseases: int) -> list[tuple[Disease, float, float]]:
    """The commonest categories first, and then a long tail of rare ones."""
    sexes = {code: disease.sex for disease in builtin_list(is_by_chapter=False) for code in disease.codes}
    sexes["C50"] = "female"
    per_thousand = {code: pair for pair, codes in FREQUENCIES.items() for code in codes.split()}
    kept = [disease for disease in builtin_list(is_by_chapter=True) if not disease.is_excluded]
    studied = {code[:3] for disease in kept for code in disease.codes}
    in_who_edition = set(icd10.categories(with_cm=False))
    rare = sorted((studied & in_who_edition) - set(per_thousand) - {"I84", "K64"})
    for rank, code in enumerate(np.random.default_rng(0).permutation(rare).tolist()):
        per_thousand[code] = (2.5 * 0.992**rank, 5 * 0.992**rank)

    catalogue = []
    for code, (main, anywhere) in list(per_thousand.items())[:n_diseases]:
        disease = Disease(code, (Clause((code,)),), usual_category()[code], sexes.get(code, "both"))
        catalogue.append((disease, main / 1000, anywhere / 1000))
    return catalogue


def _far_apart(random: np.random.Generator, n_groups: int, size: int) -> np.ndarray:
    """Directions of unit length, each the farthest of a few draws from those before it."""
    chosen = np.empty((0, size))
    for _ in range(n_groups):
        draws = random.normal(size=(30, size))
        draws /= np.linalg.norm(draws, axis=1, keepdims=True)
        closeness = (draws @ chosen.T).max(axis=1, initial=-1)
        chosen = np.vstack([chosen, draws[np.argmin(closeness)]])
    return chosen


def plant(n_diseases: int, has_biomarker_effects: bool, random: np.random.Generator) -> list[Planted]:
    n_groups = int(np.clip(round(0.75 * n_diseases**0.5), 1, 14))
    centres = _far_apart(random, n_groups, len(PAPER_PROFILE)) * GROUP_SPREAD + USUAL_EFFECT
    signatures = 0.5 * _far_apart(random, n_groups, len(SEEN_IN_BLOOD)) * has_biomarker_effects
    groups = random.permutation(np.resize(np.arange(n_groups), n_diseases)).tolist()
    kinds = random.permutation(np.resize(KINDS, n_diseases)).tolist()
    planted = []
    for (disease, main_share, any_share), group, kind in zip(_catalogue(n_diseases), groups, kinds, strict=True):
        if kind == "sex_difference" and disease.sex != "both":
            kind = "ordinary"
        profile = centres[group] + random.normal(0, 0.015, len(PAPER_PROFILE))
        effects = dict(zip(PAPER_PROFILE, profile, strict=True))
        effects |= {middle: 0.4 * effects[top] for middle, top in MIDDLE_LEVELS.items()}
        effects |= OTHER_EFFECTS
        signature = signatures[group] * random.normal(1, 0.1, len(SEEN_IN_BLOOD))
        in_blood = dict(zip(SEEN_IN_BLOOD, signature, strict=True))
        if kind == "no_effect":
            effects = dict.fromkeys(effects, 0.0)
            in_blood = dict.fromkeys(in_blood, 0.0)
        group_number = 0 if kind == "no_effect" else group + 1
        by_sex = _by_sex(effects, bmi_gap=SEX_GAP if kind == "sex_difference" else 0.0)
        age_slope = random.uniform(0.02, 0.08)
        planted.append(Planted(disease, main_share, any_share, kind, group_number, age_slope, by_sex, in_blood))
    return planted


def _by_sex(effects: dict[str, float], bmi_gap: float) -> dict[str, dict[str, float]]:
    in_men = {term: value for term, value in effects.items() if term not in ("hrt", "children")}
    return {
        "female": effects | {"bmi": effects["bmi"] + bmi_gap / 2},
        "male": in_men | {"bmi": effects["bmi"] - bmi_gap / 2},
    }
