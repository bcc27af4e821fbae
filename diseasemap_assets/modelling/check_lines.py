"""What `diseasemap check` says of any analysis's disease list and population."""

import polars as pl

from diseasemap_assets.declarations.analysis import Lines
from diseasemap_assets.declarations.text import first_few
from diseasemap_assets.outcomes.lists.finding import names_in
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES

from .inputs import Inputs

MOST_NAMED = 12


def list_lines(inputs: Inputs, list_name: str) -> Lines:
    codes = inputs.table("selected_codes").filter(atlas=list_name)
    lines: Lines = [("Diseases listed", len(names_in(inputs.lists[list_name])))]
    if n_counted := sum(disease.is_only_counted for disease in inputs.lists[list_name]):
        lines.append(("Phecodes of other levels, which are counted and not fitted", n_counted))
    unrecorded = codes.filter("is_selected", n_people=0)
    unlisted = codes.filter(pl.col("disease").is_null()).sort("n_people", "code", descending=[True, False])
    labels = {"Listed codes that no one has": unrecorded, "Codes with enough cases that the list leaves out": unlisted}
    for label, rows in labels.items():
        for (vocabulary,), own in sorted(rows.partition_by("vocabulary", as_dict=True).items()):
            names = own["code"].unique(maintain_order=True).to_list()
            which = "" if vocabulary == inputs.coding else f", in {VOCABULARIES[vocabulary].in_words}"
            lines.append((f"{label}{which} ({first_few(names, MOST_NAMED)})", len(names)))
    return lines


def flow_lines(flow: pl.DataFrame) -> Lines:
    return flow.select("step", "n").rows()
