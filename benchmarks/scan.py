"""50,000 people x 3,000 exposures x 200 diseases on one thread, against a loop of R's coxph over a sample of pairs.

Usage: scan.py [DISEASES], to scan fewer diseases; the time is then scaled up to 200.
"""

import resource
import sys

import numpy as np
import problems
from harness import peer, problem_files, require, show, timed

from diseasemap_assets.stats.scan import Exposures, scan

N_PEOPLE, N_EXPOSURES, N_DISEASES, N_SAMPLED = 50_000, 3_000, 200, 30

if __name__ == "__main__":
    n_diseases = int(sys.argv[1]) if sys.argv[1:] else N_DISEASES
    random = np.random.default_rng(1)
    confounders, factors = problems.confounders(N_PEOPLE, 10, random), random.normal(size=(50, N_PEOPLE))
    values = random.normal(size=(N_EXPOSURES, N_PEOPLE))
    for row, exposure in enumerate(values):  # each follows one of 50 factors, and has 5% missing
        exposure += 0.7 * factors[row % 50]
        exposure[random.random(N_PEOPLE) < 0.05] = np.nan
    shares = np.geomspace(0.005, 0.1, n_diseases)
    outcomes = [
        problems.follow_up(confounders[:, 3] + 0.4 * factors[i % 50], share, random) for i, share in enumerate(shares)
    ]

    scan(Exposures.of(values[:20], confounders), *outcomes[0], refit_below=1)  # loads the compiled code
    shared, exposures = timed(lambda: Exposures.of(values, confounders))
    seconds, scans = timed(lambda: [scan(exposures, *outcome) for outcome in outcomes])
    total = shared + seconds * N_DISEASES / n_diseases

    exact = np.argwhere([each.is_exact for each in scans])
    pairs = exact[random.choice(len(exact), N_SAMPLED, replace=False)]
    times, events = (np.stack([outcomes[d][i] for d, _ in pairs], 1) for i in (0, 1))
    with problem_files(confounders=confounders, exposures=values[pairs[:, 1]].T, times=times, events=events) as folder:
        result = peer("r_scan", folder)
    gap = float(np.abs(np.array([scans[d].log_hr[e] for d, e in pairs]) - result["coef"]).max())
    require(gap < 1e-6, f"by {gap}")
    loop = result["seconds"] / N_SAMPLED * N_EXPOSURES * N_DISEASES
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    header = [
        "Diseases timed",
        "Ours (min)",
        f"R (h, from {N_SAMPLED} pairs)",
        "Ratio",
        "Refitted",
        "GB",
        "Largest difference",
    ]
    show(
        "Exposure scan",
        header,
        [[n_diseases, total / 60, loop / 3600, loop / total, len(exact) / n_diseases / N_EXPOSURES, peak, gap]],
    )
