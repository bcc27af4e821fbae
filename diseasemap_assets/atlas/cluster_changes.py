"""How two clusterings of the same fits differ.

The fits that went from one old cluster to one new cluster are a *stream*. A stream *carries on* its cluster if it is
most of the old cluster, or all of the new one, or two or more diseases that are a quarter of both.

- An old cluster has *split* if two streams carry it on, and has *dissolved* if none does.
- A new cluster has *merged* if it carries on two old ones, and has *formed* if it carries on none.
- The fits of any other stream have *moved*.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.modelling.fits import FitKey

SMALLEST_SHARE = 0.25


@dataclass(frozen=True)
class Stream:
    old: int | None  # None is no cluster
    new: int | None
    fits: list[FitKey]
    carries_on: bool


def cluster_changes(fits: pl.DataFrame) -> Iterator[Row]:
    """`fits` has disease, sex, old_cluster and new_cluster."""
    streams = list(_streams(fits))
    leaving: dict[int, list[Stream]] = defaultdict(list)
    arriving: dict[int, list[Stream]] = defaultdict(list)
    for stream in streams:
        if stream.old is not None:
            leaving[stream.old].append(stream)
        if stream.new is not None:
            arriving[stream.new].append(stream)

    told: list[Stream] = []
    for by_cluster, if_none, if_several in ((leaving, "dissolved", "split"), (arriving, "formed", "merged")):
        for own in by_cluster.values():
            carrying = [stream for stream in own if stream.carries_on]
            if not carrying:
                told += own
                yield _row(if_none, own)
            elif len(carrying) > 1:
                yield _row(if_several, carrying)
    for stream in streams:
        if not stream.carries_on and stream not in told:
            yield _row("moved", [stream])


def _streams(fits: pl.DataFrame) -> Iterator[Stream]:
    old_sizes, new_sizes = Counter(fits["old_cluster"]), Counter(fits["new_cluster"])
    in_order = fits.sort("old_cluster", "new_cluster", "disease", "sex", nulls_last=True)
    for (old, new), own in in_order.partition_by("old_cluster", "new_cluster", as_dict=True).items():
        if old is None and new is None:
            continue
        share_of_old, share_of_new = len(own) / old_sizes[old], len(own) / new_sizes[new]
        is_large_in_both = own["disease"].n_unique() > 1 and min(share_of_old, share_of_new) >= SMALLEST_SHARE
        carries_on = None not in (old, new) and (share_of_old > 0.5 or share_of_new == 1 or is_large_in_both)
        yield Stream(old, new, [FitKey(*fit) for fit in own.select("disease", "sex").iter_rows()], carries_on)


def _row(change: str, streams: Sequence[Stream]) -> Row:
    return {
        "change": change,
        "old_clusters": _numbers([stream.old for stream in streams]),
        "new_clusters": _numbers([stream.new for stream in streams]),
        "diseases": " | ".join(_names(stream.fits) for stream in streams),
    }


def _numbers(clusters: Sequence[int | None]) -> str:
    return ", ".join("none" if cluster is None else str(cluster) for cluster in dict.fromkeys(clusters))


def _names(fits: Sequence[FitKey]) -> str:
    """A fit's sex is given where the disease's other fit is not with it."""
    n_fits = Counter(fit.disease for fit in fits)
    names = (f"{disease} ({sex})" if sex and n_fits[disease] == 1 else disease for disease, sex in fits)
    return ", ".join(dict.fromkeys(names))
