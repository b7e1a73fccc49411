"""Fits a logistic curve with a midpoint and top for each group, against lmfit, in CPU time."""

from time import process_time

import harness

# isort: split
import lmfit
import numpy as np

DOSES = 12
AIM_SPEED_UP = 20
AIM_GROWTH = 15
MODEL = "m: y = b + (T[g] - b)/(1 + exp(h*(M[g] - x)))"


def mean(values: np.ndarray, x: np.ndarray, g: np.ndarray) -> np.ndarray:
    bottom, slope, tops, midpoints = values[0], values[1], values[2::2], values[3::2]
    return np.asarray(bottom + (tops[g] - bottom) / (1 + np.exp(slope * (midpoints[g] - x))))


def simulate(groups: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    random = np.random.default_rng(1)
    x, g = np.tile(np.linspace(0, 11, DOSES), groups), np.repeat(np.arange(groups), DOSES)
    truth = np.r_[1, 1.2, random.uniform((5, 3), (15, 8), (groups, 2)).ravel()]
    return {"x": x, "g": g * 1.0, "y": random.normal(mean(truth, x, g), 0.3)}, truth


def time_lmfit(data: dict[str, np.ndarray], truth: np.ndarray) -> tuple[float, float]:
    """Returns the seconds and the residual sum of squares, from the true values."""
    starts = lmfit.create_params(**{f"p{j}": value for j, value in enumerate(truth)})
    g = data["g"].astype(int)
    began = process_time()
    result = lmfit.minimize(
        lambda p: mean(np.array(list(p.valuesdict().values())), data["x"], g) - data["y"], starts
    )
    return process_time() - began, result.chisqr


def main() -> None:
    data, truth = simulate(200)
    few, many = (
        harness.modsel(table, [MODEL], command="fit", repeats=3, clock=process_time)
        for table in (data, simulate(2000)[0])
    )
    seconds, rss = time_lmfit(data, truth)
    same = few.result["models"][0]["rss"] <= rss * (1 + 1e-7)
    speed_up, growth = seconds / few.seconds, many.seconds / few.seconds
    print(
        f"200 groups: {few.seconds:.3g} s, lmfit {seconds:.3g} s, {speed_up:.3g} times as fast"
        f"  (aim {AIM_SPEED_UP}: {'met' if same and speed_up >= AIM_SPEED_UP else 'MISSED'})\n"
        f"2,000 groups: {many.seconds:.3g} s, {growth:.3g} times as long"
        f"  (aim {AIM_GROWTH}: {'met' if growth <= AIM_GROWTH else 'MISSED'})"
    )


if __name__ == "__main__":
    main()
