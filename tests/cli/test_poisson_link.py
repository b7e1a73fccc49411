"""A Poisson formula that holds its own exponential must say which link it means."""

import numpy as np
import pytest
from scipy.optimize import minimize

DECAY = "n = A*exp(-t/tau) + B"
T = np.arange(60.0)
COUNTS = np.random.default_rng(4).poisson(900 * np.exp(-T / 6) + 25)


@pytest.mark.parametrize("model", [DECAY, "n = A*2^(-t/h) + B", "n = A*e^(-t/tau)"])
def test_an_exponential_needs_a_link(modsel, model):
    data = modsel.table(t=T, n=COUNTS)
    error = modsel.run("fit", data, model, "--family", "poisson", status=1).stderr
    assert "--link identity" in error
    assert "--link log" in error


def test_a_power_of_a_column_needs_none(modsel):
    data = modsel.table(t=T, n=COUNTS)
    fit = modsel.json("fit", data, "n = a + b*t + c*t^2", "--family", "poisson")
    assert fit["data"]["link"] == "log"


def test_the_identity_link_finds_the_lifetime(modsel):
    def nll(p):
        mean = p[0] * np.exp(-T / p[1]) + p[2]
        return np.sum(mean - COUNTS * np.log(mean))

    best = minimize(nll, [900, 6, 25], method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-9})
    data = modsel.table(t=T, n=COUNTS)
    fit = modsel.json("fit", data, DECAY, "--family", "poisson", "--link", "identity")["models"][0]
    values = [parameter["value"] for parameter in fit["parameters"]]
    assert values == pytest.approx(best.x, rel=1e-4)
    assert values[1] == pytest.approx(6, rel=0.05)
