"""The 20-penalty ridge Cox path at 350,000 x 52 for 20 diseases, on one thread. Our time includes the shared design."""

import numpy as np
import problems
from harness import peer, problem_files, require, show, timed

from diseasemap_assets.stats.penalised_cox import CoxDesign, Penalty, fit_cox_path

PENALTY = Penalty(np.arange(1, 21) / 100, np.arange(52) >= 10)


def ours(x: np.ndarray, times: np.ndarray, events: np.ndarray) -> np.ndarray:
    design = CoxDesign.of(x)
    return np.array(
        [fit_cox_path(design, time.copy(), event.copy(), PENALTY).coef for time, event in zip(times.T, events.T)]
    )


if __name__ == "__main__":
    ours(*problems.ridge(50_000, 1, seed=0))  # loads the compiled code
    x, times, events = problems.ridge(350_000, 20, seed=1)
    seconds, coef = timed(lambda: ours(x, times, events))
    rows = []
    with problem_files(
        x=x, times=times, events=events, sizes=PENALTY.sizes, is_penalised=PENALTY.is_penalised
    ) as folder:
        for name in ("r_glmnet_ridge", "adelie_ridge"):
            result = peer(name, folder)
            gap = float(np.abs(coef - result["coef"])[:, :, PENALTY.is_penalised].max())
            require(gap < 0.01, f"{name}, by {gap}")  # their default tolerances give two or three decimals
            rows.append([seconds / 20, name, result["seconds"] / 20, result["seconds"] / seconds, gap])
    show("Ridge ensemble, seconds a disease", ["Ours", "Peer", "Peer", "Ratio", "Largest difference"], rows)
