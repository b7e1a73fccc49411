"""The whole line-up, against one 10-fold cross-validation of scikit-learn's default boosting."""

import harness
import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_score

LONG_ROWS = 30_000
SHORT_ROWS = 500
SHORT_AIM_SECONDS = 3


def problem(rows: int, columns: int, binary: bool) -> tuple[harness.Array, harness.Array]:
    """Friedman's first problem, whose curves and interaction keep the costly members in the run."""
    x, y = make_friedman1(rows, columns, noise=0 if binary else 1, random_state=1)
    if binary:
        chances = 1 / (1 + np.exp(-(y - y.mean()) / 3))
        y = (np.random.default_rng(1).random(rows) < chances).astype(float)
    return x, y


def ours(x: harness.Array, y: harness.Array) -> harness.Run:
    return harness.package("rank", harness.named_columns(x, y), y="y")


def compare(columns: int, binary: bool) -> None:
    x, y = problem(LONG_ROWS, columns, binary)
    run = ours(x, y)
    peer = HistGradientBoostingClassifier() if binary else HistGradientBoostingRegressor()
    scoring = "neg_log_loss" if binary else "neg_mean_squared_error"
    seconds, scores = harness.cpu_timed(lambda: cross_val_score(peer, x, y, cv=10, scoring=scoring))
    title = f"line-up, {LONG_ROWS:,} x {columns}, {'binary' if binary else 'Gaussian'}"
    harness.report(title, "scikit-learn", seconds, run.seconds, 1)
    peer_loss = -scores.mean() * (2 if binary else 1)  # a deviance is twice the log loss
    loss = run.result["models"][0]["scores"]["cv"]
    print(f"  held-out deviance: boosting {peer_loss:.3f}, {run.result['selected']} {loss:.3f}")


def main() -> None:
    compare(5, binary=True)
    compare(100, binary=False)
    for binary in (False, True):
        seconds = ours(*problem(SHORT_ROWS, 10, binary)).seconds
        title = f"line-up, {SHORT_ROWS} x 10, {'binary' if binary else 'Gaussian'}"
        print(f"{title}: {seconds:.3g} s (aim {SHORT_AIM_SECONDS} s)")


if __name__ == "__main__":
    main()
