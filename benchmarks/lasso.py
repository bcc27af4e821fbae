"""The five-fold, 20-penalty lasso-logistic model at 500,000 x 217, on one thread. Our time includes the shared design.

Usage: lasso.py [PEER=N ...], to run each peer on N of the 20 diseases.
"""

import sys

import numpy as np
import problems
from harness import peer, problem_files, require, show, timed

from diseasemap_assets.stats.lasso_logistic import fit_lasso_logistic
from diseasemap_assets.stats.logistic_loss import IndicatorDesign

OUTCOMES = np.linspace(0, 208, 20).astype(int)
DEFAULT_PEERS = ["r_cv_glmnet=20", "adelie_lasso=2"]  # also glum_lasso and skglm_lasso

if __name__ == "__main__":
    fit_lasso_logistic(IndicatorDesign.of(*problems.comorbidity(100_000, seed=0)), 200)  # loads the compiled code
    present, dense, fold = problems.comorbidity(500_000, seed=1)
    shared, design = timed(lambda: IndicatorDesign.of(present, dense, fold))
    seconds, fits = zip(*(timed(lambda j=j: fit_lasso_logistic(design, j)) for j in OUTCOMES))
    for name, _, n in (argument.partition("=") for argument in sys.argv[1:] or DEFAULT_PEERS):
        which = ((np.arange(int(n)) + 0.5) * 20 / int(n)).astype(int)
        rows, columns = present.nonzero()
        penalties = np.array([fits[i].penalties for i in which])
        with problem_files(
            rows=rows, columns=columns, dense=dense, fold=fold, outcomes=OUTCOMES[which], penalties=penalties
        ) as folder:
            result = peer(name, folder)
        chosen = np.array([list(fits[i].penalties).index(fits[i].penalty) for i in which])
        is_same = chosen == result["chosen"]
        gaps = np.array(
            [np.abs(np.delete(fits[i].coef, OUTCOMES[i]) - coef).max() for i, coef in zip(which, result["coef"])]
        )
        gap = float(gaps[is_same].max(initial=0))
        # Two penalties can all but tie, and the peers' default tolerances can then tip the choice.
        require(
            np.abs(chosen - result["chosen"]).max() <= 1 and gap < 0.01, f"{name}: {chosen} {result['chosen']} {gap}"
        )
        mine, theirs = float(np.mean(np.array(seconds)[which])) + shared / 20, result["seconds"] / len(which)
        header = ["Peer", "Diseases", "Ours", "Peer", "Ratio", "Same penalty", "Largest difference"]
        show("Lasso, seconds a disease", header, [[name, len(which), mine, theirs, theirs / mine, is_same.sum(), gap]])
