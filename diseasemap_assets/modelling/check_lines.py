"""What `diseasemap check` says of any analysis's disease list and population."""

import polars as pl

from diseasemap_assets.declarations.analysis import Lines
from diseasemap_assets.declarations.text import first_few
from diseasemap_assets.outcomes.lists import names_in

from .inputs import Inputs

MOST_NAMED = 12


def list_lines(inputs: Inputs, list_name: str) -> Lines:
    codes = inputs.table("selected_codes").filter(atlas=list_name)
    unrecorded = codes.filter("is_selected", n_people=0)["code"].to_list()
    unlisted = codes.filter(pl.col("disease").is_null())["code"].to_list()
    lines: Lines = [("Diseases listed", len(names_in(inputs.lists[list_name])))]
    if unrecorded:
        lines.append((f"Listed codes that no one has ({first_few(unrecorded, MOST_NAMED)})", len(unrecorded)))
    if unlisted:
        label = "Codes with enough cases that the list leaves out"
        lines.append((f"{label} ({first_few(unlisted, MOST_NAMED)})", len(unlisted)))
    return lines


def flow_lines(flow: pl.DataFrame) -> Lines:
    return flow.select("step", "n").rows()
