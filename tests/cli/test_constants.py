"""Which names of a formula are constants."""

from pathlib import Path

import numpy as np
import pytest

X = np.linspace(0.5, 3, 12)
Y = 2 + np.sin(3 * X)
SAVED = Path(__file__).resolve().parent.parent / "fixtures" / "saved" / "constant-names-1.json"


@pytest.mark.parametrize(
    ("text", "shape", "note"),
    [
        ("= a*sin(np.pi*x) + a*numpy.pi/math.pi", np.sin(np.pi * X) + 1, None),
        ("= a*(np.e + x*math.e)", np.e * (1 + X), None),
        ("= a*np.e**(-x)", np.exp(-X), None),
        ("= a*(x + PI*Pi)", X + np.pi**2, "constant pi"),
        ("= a*(e^-e^(x/3) + pow(e, x + np.e))", np.exp(-np.exp(X / 3)) + np.exp(X + np.e), "exp()"),
        ("= a*x^k where k := np.pi/np.e", X ** (np.pi / np.e), None),
        ("= a*e^x + a*PI where e := 2, PI := 3", 2**X + 3, None),
        ("~ 0 + I(e^x + PI*np.pi)", np.exp(X) + np.pi**2, None),
    ],
)
def test_constants_are_not_fitted(modsel, text, shape, note):
    command = ["fit", modsel.table(x=X, y=Y), f"m: y {text}"]
    (scale,) = modsel.models(*command)["m"]["parameters"]
    assert scale["value"] == pytest.approx(shape @ Y / (shape @ shape))
    notes = modsel.run(*command).stderr
    assert note in notes if note else "is read as" not in notes


@pytest.mark.parametrize("text", ["e*x", "x^e", "e^x + e", "e^x where e = 2", "Pi*x where Pi > 0"])
def test_elsewhere_they_are_parameters(modsel, text):
    model = modsel.models("fit", modsel.table(x=X, y=Y), f"m: y = {text}")["m"]
    assert [parameter["name"] for parameter in model["parameters"]] in (["e"], ["Pi"])


def test_a_column_hides_a_constant(modsel):
    data = modsel.table(e=X, PI=X**2, y=Y)
    shape = X**2 + X**2
    (scale,) = modsel.models("fit", data, "m: y = a*(e^2 + PI)")["m"]["parameters"]
    assert scale["value"] == pytest.approx(shape @ Y / (shape @ shape))


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("math.tau", "write its value"),
        ("np.euler_gamma", "write its value"),
        ("scipy.constants.e", "write its value"),
        ("sp.pi", "write its value"),
        ("e^2", "column 'E' or the constant"),
    ],
)
def test_a_doubtful_name_is_refused(modsel, name, advice):
    done = modsel.run("fit", modsel.table(x=X, E=X, y=Y), f"y = x*{name}", status=1)
    assert advice in done.stderr


def test_a_saved_model_keeps_its_parameters_of_such_names(modsel):
    """Release 0.1.0 fitted y = np.pi*e^x + PI*x to exact values of 3*2^x + 5*x."""
    predicted = modsel.json("predict", SAVED, modsel.table(x=X))["predictions"]
    assert predicted == pytest.approx(3 * 2**X + 5 * X, rel=1e-7)
