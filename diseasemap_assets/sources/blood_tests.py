"""UK Biobank's 61 blood tests: their field ids, names here, exact titles there, and units."""

from typing import NamedTuple


class BloodTest(NamedTuple):
    field: int
    title: str
    unit: str


# Field ids run in steps of ten from each first id. The doubled l is UK Biobank's own spelling.
_BLOOD_COUNT = """
wbc | White blood cell (leukocyte) count | 10^9/L
rbc | Red blood cell (erythrocyte) count | 10^12/L
haemoglobin | Haemoglobin concentration | g/dL
haematocrit | Haematocrit percentage | %
mcv | Mean corpuscular volume | fL
mch | Mean corpuscular haemoglobin | pg
mchc | Mean corpuscular haemoglobin concentration | g/dL
rdw | Red blood cell (erythrocyte) distribution width | %
platelets | Platelet count | 10^9/L
platelet_crit | Platelet crit | %
mpv | Mean platelet (thrombocyte) volume | fL
pdw | Platelet distribution width | %
lymphocyte_count | Lymphocyte count | 10^9/L
monocyte_count | Monocyte count | 10^9/L
neutrophil_count | Neutrophill count | 10^9/L
eosinophil_count | Eosinophill count | 10^9/L
basophil_count | Basophill count | 10^9/L
nrbc_count | Nucleated red blood cell count | 10^9/L
lymphocyte_pct | Lymphocyte percentage | %
monocyte_pct | Monocyte percentage | %
neutrophil_pct | Neutrophill percentage | %
eosinophil_pct | Eosinophill percentage | %
basophil_pct | Basophill percentage | %
nrbc_pct | Nucleated red blood cell percentage | %
reticulocyte_pct | Reticulocyte percentage | %
reticulocyte_count | Reticulocyte count | 10^12/L
mean_reticulocyte_volume | Mean reticulocyte volume | fL
mean_sphered_cell_volume | Mean sphered cell volume | fL
immature_reticulocyte_fraction | Immature reticulocyte fraction | ratio
hls_reticulocyte_pct | High light scatter reticulocyte percentage | %
hls_reticulocyte_count | High light scatter reticulocyte count | 10^12/L
"""
_BIOCHEMISTRY = """
albumin | Albumin | g/L
alp | Alkaline phosphatase | U/L
alt | Alanine aminotransferase | U/L
apoa | Apolipoprotein A | g/L
apob | Apolipoprotein B | g/L
ast | Aspartate aminotransferase | U/L
direct_bilirubin | Direct bilirubin | umol/L
urea | Urea | mmol/L
calcium | Calcium | mmol/L
cholesterol | Cholesterol | mmol/L
creatinine | Creatinine | umol/L
crp | C-reactive protein | mg/L
cystatin_c | Cystatin C | mg/L
ggt | Gamma glutamyltransferase | U/L
glucose | Glucose | mmol/L
hba1c | Glycated haemoglobin (HbA1c) | mmol/mol
hdl | HDL cholesterol | mmol/L
igf1 | IGF-1 | nmol/L
ldl | LDL direct | mmol/L
lpa | Lipoprotein A | nmol/L
oestradiol | Oestradiol | pmol/L
phosphate | Phosphate | mmol/L
rheumatoid_factor | Rheumatoid factor | IU/mL
shbg | SHBG | nmol/L
total_bilirubin | Total bilirubin | umol/L
testosterone | Testosterone | nmol/L
total_protein | Total protein | g/L
triglycerides | Triglycerides | mmol/L
urate | Urate | umol/L
vitamin_d | Vitamin D | nmol/L
"""
BLOOD_TESTS = {
    name: BloodTest(first + 10 * position, title, unit)
    for first, lines in ((30000, _BLOOD_COUNT), (30600, _BIOCHEMISTRY))
    for position, (name, title, unit) in enumerate(line.split(" | ") for line in lines.strip().splitlines())
}

_NAMED_BY_THE_PAPER = frozenset(
    """albumin alt creatinine crp cystatin_c ggt glucose hba1c hdl igf1 ldl shbg testosterone urate urea vitamin_d
    haemoglobin mch mchc rdw wbc""".split()
)
# Of two correlated tests, the earlier one here is kept.
DEFAULT_PANEL = tuple(sorted(BLOOD_TESTS, key=lambda name: name not in _NAMED_BY_THE_PAPER))
