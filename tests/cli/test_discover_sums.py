"""discover() on laws that are sums of terms, or ratios and powers of such sums."""

import numpy as np
import pytest

ROWS = 200

# A law, its constants, and the ranges of its variables.
LAWS = {
    "long terms": (
        "a*p*q/r^2 + b*r*s^2/p",
        {"a": 7.3, "b": 0.43},
        dict.fromkeys("pqrs", (1, 4)),
    ),
    "two substrates": (
        "a*p*q/(b*p + c*q + p*q)",
        {"a": 5.3, "b": 2.3, "c": 0.7},
        dict.fromkeys("pq", (0.1, 10)),
    ),
    "squared divisor": (
        "a*p*q/(1 + b*p + c*q)^2",
        {"a": 4.3, "b": 0.8, "c": 0.3},
        dict.fromkeys("pq", (0.1, 10)),
    ),
    "free power": (
        "a*p*(1 + b*t)^c",
        {"a": 1.7, "b": 0.6, "c": -1.37},
        {"p": (1, 5), "t": (0, 10)},
    ),
    "shared decay": (
        "p + (q - p)*exp(a*t)",
        {"a": -0.3},
        {"p": (10, 30), "q": (50, 90), "t": (0, 10)},
    ),
    "damped wave": (
        "a*exp(b*t)*sin(c*t + d)",
        {"a": 3.3, "b": -0.3, "c": 4.2, "d": 0.7},
        {"t": (0, 10)},
    ),
}


@pytest.mark.parametrize("name", LAWS)
def test_the_best_formula_is_the_law(modsel, name):
    law, constants, ranges = LAWS[name]
    random = np.random.default_rng(1)
    x = {variable: random.uniform(*limits, ROWS) for variable, limits in ranges.items()}
    y = eval(law.replace("^", "**"), {"exp": np.exp, "sin": np.sin} | constants | x)
    data = modsel.table(**x, y=y + random.normal(0, 0.002 * y.std(), ROWS))
    starts = ", ".join(f"{constant} = {value}" for constant, value in constants.items())
    typed = modsel.json("rank", data, f"y = {law} where {starts}", "--no-recheck")["models"][0]
    found = modsel.json("rank", data, "discover(y ~ ., effort=0.1)", "--no-recheck")["models"][0]
    # Fixing a constant at a simple value may cost a few nats.
    assert found["df"] <= typed["df"]
    assert found["nll"] == pytest.approx(typed["nll"], abs=4)
