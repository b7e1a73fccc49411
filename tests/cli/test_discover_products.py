"""discover() on laws that are products of factors."""

import numpy as np
import pytest

ROWS = 150
# Each has its ranges, its values, and a spelling of it to fit.
LAWS = {
    "a monomial inside exp": (
        {"u": (1, 3), "v": (1, 3), "w": (1, 3), "s": (1, 3), "t": (1, 3)},
        lambda u, v, w, s, t: 1.73 * u * np.exp(-0.62 * v * w**2 / (s * t)),
        "y = a*u*exp(-b*v*w^2/(s*t)) where a = 1.73, b = 0.62",
    ),
    "a wave that changes sign": (
        {"t": (0, 9)},
        lambda t: 2.37 * np.exp(-0.29 * t) * np.sin(3.3 * t + 0.7),
        "y = a*exp(-b*t)*sin(c*t + d) where a = 2.37, b = 0.29, c = 3.3, d = 0.7",
    ),
    "a fractional power and a saturation": (
        {"u": (0.1, 20), "v": (0.1, 9)},
        lambda u, v: 1.37 * u**0.71 * v / (2.3 + v),
        "y = a*u^b*v/(c + v) where a = 1.37, b = 0.71, c = 2.3",
    ),
    "negative variables": (
        {"u": (-5, -1), "v": (-3, 3)},
        lambda u, v: 2.63 * u**3 / np.sqrt(0.37 + v**2),
        "y = a*u^3/sqrt(b + v^2) where a = 2.63, b = 0.37",
    ),
}


@pytest.mark.parametrize("law", LAWS)
def test_the_law_is_the_best_row(modsel, law):
    ranges, values, spelling = LAWS[law]
    random = np.random.default_rng(1)
    x = {name: random.uniform(*limits, ROWS) for name, limits in ranges.items()}
    y = values(**x)
    data = modsel.table(**x, y=y + random.normal(0, 0.005 * y.std(), ROWS))
    found = modsel.json("rank", data, "discover(y ~ ., effort=0.2)", "--no-recheck")["models"][0]
    typed = modsel.json("rank", data, spelling, "--no-recheck")["models"][0]
    # The search may fix a constant at a simple value, which costs a little of the fit.
    assert found["df"] <= typed["df"]
    assert typed["nll"] - 1e-4 <= found["nll"] < typed["nll"] + 3
