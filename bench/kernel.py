"""`kernel` with its nested cross-validation, against scikit-learn's, and its growth with rows."""

import harness
import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ROWS = 2000
FOLDS = 10


def ours(x: harness.Array, y: harness.Array) -> tuple[float, float]:
    columns = harness.named_columns(x, y)
    run = harness.package("rank", columns, "kernel(y ~ .)", by="cv", scheme="interleaved")
    return run.seconds, run.result["models"][0]["scores"]["cv"]


def theirs(x: harness.Array, y: harness.Array) -> float:
    """The same rank and outer folds. A hold-out chooses gamma, and leave-one-out the penalty."""
    ridge = RidgeCV(np.logspace(-7, 1, 17))
    steps = make_pipeline(StandardScaler(), Nystroem(n_components=500, random_state=0), ridge)
    inner = ShuffleSplit(1, test_size=0.25, random_state=0)
    search = GridSearchCV(steps, {"nystroem__gamma": [0.004, 0.02, 0.1]}, cv=inner)
    fold = np.arange(len(y)) % FOLDS
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(FOLDS)]
    return float(-cross_val_score(search, x, y, cv=folds, scoring="neg_mean_squared_error").mean())


def main() -> None:
    x, y = make_friedman1(ROWS, noise=1, random_state=1)
    seconds, error = ours(x, y)
    peer_seconds, peer_error = harness.cpu_timed(lambda: theirs(x, y))
    harness.report(f"kernel, {ROWS:,} rows", "scikit-learn", peer_seconds, seconds)
    print(f"  held-out squared error: scikit-learn {peer_error:.3f}, modsel {error:.3f}")
    assert error <= peer_error
    for rows in (500, 10 * ROWS):
        seconds, error = ours(*make_friedman1(rows, noise=1, random_state=1))
        print(f"kernel, {rows:,} rows: {seconds:.3g} s, held-out squared error {error:.3f}")


if __name__ == "__main__":
    main()
