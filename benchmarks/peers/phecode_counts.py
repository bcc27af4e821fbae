"""Usage: phecode_counts.py FOLDER. PheTK's counts of FOLDER/icd.tsv. It is GPL, so it runs in its own environment."""

import sys
from pathlib import Path

from phetk.phecode import Phecode, get_phecode_map

folder = Path(sys.argv[1])
records = Phecode(platform="custom", icd_file_path=str(folder / "icd.tsv"))
records.count_phecode(phecode_version="X", icd_version="WHO", output_file_path=str(folder / "counts.tsv"))
get_phecode_map("X", "WHO", keep_all_columns=False).write_csv(folder / "map.tsv", separator="\t")
