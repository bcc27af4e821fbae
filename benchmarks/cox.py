"""One Cox fit with its covariance and its test of proportional hazards, on one thread."""

import numpy as np
import problems
from harness import peer, problem_files, require, show, timed

from diseasemap_assets.stats import fit_cox

CASES = [
    ("rare", 250_000, 0.0012, ["r_coxph", "survival"]),
    ("common", 250_000, 0.03, ["r_coxph", "survival"]),
    ("rare, no 0/1 column", 250_000, 0.0012, ["survival"]),
    ("common, no 0/1 column", 250_000, 0.03, ["survival"]),
    ("small", 5_000, 0.05, ["r_coxph", "survival"]),
    ("for lifelines", 25_000, 0.03, ["lifelines"]),
]


def compare(name: str, n: int, share: float, peers: list[str]) -> list[list[object]]:
    problem = problems.cox(n, share, seed=n + len(name))
    if "no 0/1" in name:
        problem["x"] += np.random.default_rng(n).normal(0, 0.1, problem["x"].shape)

    def ours() -> tuple:
        fit = fit_cox(**problem)
        return fit, fit.ph_test()

    ours()
    seconds, (fit, test) = timed(ours, repeats=9)
    rows = []
    with problem_files(**problem) as folder:
        for other in peers:
            result = peer(other, folder)
            gap = float(np.abs(fit.coef - result["coef"]).max())
            require(gap < 1e-6 and np.allclose(fit.se, result["se"], rtol=1e-5), f"{other}'s estimates, by {gap}")
            require(np.isclose(test.chisq, result.get("chisq", test.chisq), rtol=1e-5), f"{other}'s test")
            rows.append(
                [name, n, problem["event"].sum(), seconds, other, result["seconds"], result["seconds"] / seconds, gap]
            )
    return rows


if __name__ == "__main__":
    header = ["Disease", "People", "Cases", "Ours (s)", "Peer", "Peer (s)", "Ratio", "Largest difference"]
    show("Cox, 17 terms", header, [row for case in CASES for row in compare(*case)])
