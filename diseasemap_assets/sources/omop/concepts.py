"""The OMOP concepts behind the built-in variables, and their units' conversion to UK Biobank's."""

from diseasemap_assets.sources.blood_tests import BLOOD_TESTS

from .settings import OmopVariable

SEX_CONCEPTS = {"8532": "female", "8507": "male", "45878463": "female", "45880669": "male"}
MG_PER_DL, G_PER_DL, PERCENT, NG_PER_ML, NG_PER_DL, METRE, INCH = 8840, 8713, 8554, 8842, 8817, 9546, 9330
# Unit concepts that are the same as each of UK Biobank's units.
SAME_UNIT = {
    "10^9/L": [9444, 8848, 8961],
    "10^12/L": [8734, 8815, 8931],
    "g/dL": [G_PER_DL],
    "g/L": [8636],
    "%": [PERCENT],
    "fL": [8583],
    "pg": [8564],
    "U/L": [8645, 8923],
    "mmol/L": [8753],
    "umol/L": [8749],
    "nmol/L": [8736],
    "mg/L": [8751],
    "mmol/mol": [9579],
}
Conversions = dict[int, float | tuple[float, float]]
_CHOLESTEROL: Conversions = {MG_PER_DL: 0.02586}
_PER_MICROLITRE: Conversions = {8647: 0.001, 8785: 0.001}
_PROTEIN: Conversions = {G_PER_DL: 10.0}
_BILIRUBIN: Conversions = {MG_PER_DL: 17.1}
_LABORATORY: dict[str, tuple[list[int], Conversions]] = {
    "wbc": ([3000905, 3010813], _PER_MICROLITRE),
    "rbc": ([3020416, 3026361], {}),
    "haemoglobin": ([3000963], {8636: 0.1}),
    "haematocrit": ([3023314, 3009542], {}),
    "mcv": ([3023599, 3024731], {}),
    "mch": ([3012030, 3035941], {}),
    "mchc": ([3009744, 3003338], {8636: 0.1}),
    "rdw": ([3019897, 3002385], {}),
    "platelets": ([3024929, 3007461], _PER_MICROLITRE),
    "mpv": ([3043111], {}),
    "lymphocyte_count": ([3004327], {}),
    "monocyte_count": ([3033575], {}),
    "neutrophil_count": ([3013650], {}),
    "eosinophil_count": ([3028615], {}),
    "basophil_count": ([3013429], {}),
    "lymphocyte_pct": ([3037511], {}),
    "monocyte_pct": ([3011948], {}),
    "neutrophil_pct": ([3008342], {}),
    "eosinophil_pct": ([3010457], {}),
    "basophil_pct": ([3013869], {}),
    "albumin": ([3024561], _PROTEIN),
    "alp": ([3035995], {}),
    "alt": ([3006923], {}),
    "ast": ([3013721], {}),
    "direct_bilirubin": ([3027597], _BILIRUBIN),
    "urea": ([3013682, 3004295], {MG_PER_DL: 0.357}),  # urea nitrogen
    "calcium": ([3006906, 3032503], {MG_PER_DL: 0.2495}),
    "cholesterol": ([3027114, 3019900], _CHOLESTEROL),
    "creatinine": ([3016723, 3051825], {MG_PER_DL: 88.4}),
    "crp": ([3020460, 3010156], {MG_PER_DL: 10.0}),
    "ggt": ([3026910], {}),
    "glucose": ([3004501, 3000483], {MG_PER_DL: 0.0555}),
    "hba1c": ([3004410], {PERCENT: (10.929, -2.15 * 10.929)}),
    "hdl": ([3007070, 3023602], _CHOLESTEROL),
    "ldl": ([3009966, 3028288, 3028437, 3001308], _CHOLESTEROL),
    "phosphate": ([3011904], {MG_PER_DL: 0.3229}),
    "shbg": ([3004248], {}),
    "total_bilirubin": ([3024128, 3028833], _BILIRUBIN),
    "testosterone": ([3008893], {NG_PER_DL: 0.03467, NG_PER_ML: 3.467}),
    "total_protein": ([3020630], _PROTEIN),
    "triglycerides": ([3022192, 3025839], {MG_PER_DL: 0.01129}),
    "urate": ([3037556], {MG_PER_DL: 59.48}),
}
BUILT_IN = {
    "height": OmopVariable(
        concepts=[903133, 3036277], units={8582: 1.0, METRE: 100.0, INCH: 2.54, 9327: 2.54, 8533: 2.54}
    ),
    "bmi": OmopVariable(concepts=[903124, 3038553], units={9531: 1.0}),
    "sbp": OmopVariable(concepts=[903118, 3004249], units={8876: 1.0}),
} | {
    name: OmopVariable(concepts=concepts, units=dict.fromkeys(SAME_UNIT[BLOOD_TESTS[name].unit], 1.0) | others)
    for name, (concepts, others) in _LABORATORY.items()
}
