"""Special functions and other languages' spellings, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import optimize, special, stats

X = np.linspace(-9.9, 10.1, 81)
NAMES = {"np": np, "special": special, "stats": stats, "x": X}

# Each formula, the same in SciPy, and the true parameters.
CURVES = [
    ("a*sinc(b*(x - c))", "a*np.sinc(b*(x - c)/np.pi)", (3, 1.7, 0.1)),
    ("a*voigt(x - 1, b, c)", "a*special.voigt_profile(x - 1, b, c)", (5, 0.4, 0.3)),
    ("5*voigt(x - a, b, c)", "5*special.voigt_profile(x - a, b, c)", (-4, 1.2, 0.5)),
    ("a*lambertw(b*exp(c*x))", "a*special.lambertw(b*np.exp(c*x)).real", (2, 5, -0.6)),
    ("a*lgamma(b*(x + 10)) + c", "a*special.gammaln(b*(x + 10)) + c", (2, 0.3, 1)),
    ("a*j0(b*x) + c", "a*special.j0(b*x) + c", (2, 2.3, 1)),
    ("a*j1(b*(x - c))", "a*special.j1(b*(x - c))", (2, 1.4, 2)),
    ("a*atan2(b, x - c)", "a*np.arctan2(b, x - c)", (2, 1.5, 3)),
    ("ifelse(x > 0, a*sqrt(x)^b, c)", "np.where(x > 0, a*abs(x)**(b/2), c)", (2, 1.5, -1)),
]


def noisy(mean):
    return mean + np.random.default_rng(1).normal(0, 0.01, len(X))


@pytest.mark.parametrize(("formula", "reference", "truth"), CURVES)
def test_estimates_and_errors_match_scipy(modsel, formula, reference, truth):
    def curve(_, a, b, c):
        return eval(reference, NAMES | {"a": a, "b": b, "c": c})

    y = noisy(curve(X, *truth))
    best = optimize.least_squares(
        lambda p: curve(X, *p) - y, truth, jac="3-point", xtol=1e-14, ftol=1e-14, gtol=1e-14
    )
    rss = 2 * best.cost
    errors = np.sqrt(np.diag(np.linalg.inv(best.jac.T @ best.jac)) * rss / (len(X) - 3))
    data = modsel.table(x=X, y=y)
    model = modsel.json("fit", data, f"y = {formula}", "--save", "m.json")["models"][0]
    found = sorted(model["parameters"], key=lambda p: p["name"])
    assert model["df"] == 3
    assert model["rss"] == pytest.approx(rss, rel=1e-8)
    assert [p["value"] for p in found] == pytest.approx(best.x, rel=1e-5)
    assert [p["se"] for p in found] == pytest.approx(errors, rel=1e-5)
    with np.errstate(all="ignore"):
        exported = eval(model["expressions"]["python"], dict(NAMES))
    assert exported == pytest.approx(y + best.fun, abs=1e-6)
    printed = modsel.run("predict", "m.json", data, "--format", "csv").stdout.splitlines()
    column = printed[0].split(",").index("prediction")
    assert [float(row.split(",")[column]) for row in printed[1:]] == pytest.approx(exported)


SPELLINGS = {
    "np.sinc(x)": None,
    "np.where((x > 1) & (x < 4) | (x < -8), x**2, np.power(2, x))": None,
    "np.arctan2(x, -2) + np.maximum(x, 1) + np.log1p(np.fabs(x))": None,
    "np.heaviside(np.rint(x), 0.5) + np.clip(x, -1, 2) + np.hypot(x, 3)": None,
    "np.fmod(x, 3) + np.remainder(x, 4) + np.trunc(x) + np.floor_divide(x, 3)": None,
    "np.exp2(x/4) + special.exp10(x/9) + np.deg2rad(x) + np.rad2deg(x)": None,
    "special.expit(x) + special.logit((x + 11)/23) + special.ndtr(x)": None,
    "special.jv(1, x) + special.betaln(x + 11, 2) + special.gammaln(x)": None,
    "special.voigt_profile(x, 0, 2) + special.voigt_profile(x, 0.3, 0)": None,
    "where(~(x > 1), x, 2)": "np.where(x <= 1, x, 2)",
    "log(x + 11, base = 3) + besselJ(x, 0)": "np.log(x + 11)/np.log(3) + special.j0(x)",
    "pnorm(x, 1, sd = 2) + dnorm(x, 2, 3)": "stats.norm.cdf(x, 1, 2) + stats.norm.pdf(x, 2, 3)",
    "plogis(x, 1, 2) + pmin(x, 0, -x)": "stats.logistic.cdf(x, 1, 2) - abs(x)",
}


@pytest.mark.parametrize("formula", SPELLINGS)
def test_a_pasted_formula_keeps_its_meaning(modsel, formula):
    values = eval(SPELLINGS[formula] or formula, dict(NAMES))
    y = noisy(values)
    model = modsel.json("fit", modsel.table(x=X, y=y), f"y = a + {formula}")["models"][0]
    assert model["rss"] == pytest.approx(len(X) * np.var(y - values), rel=1e-8)


def test_thresholds_are_found_and_names_stay_free(modsel):
    inside = (X > -3) & (X < 4)
    y = noisy(np.where(inside, 2, 1))
    formula = "y = ifelse(j0 > t & j0 < u, voigt, ifelse)"
    model = modsel.json("fit", modsel.table(j0=X, y=y), formula)["models"][0]
    assert model["df"] == 4
    assert model["rss"] == pytest.approx(sum(len(v) * np.var(v) for v in (y[inside], y[~inside])))


@pytest.mark.parametrize(
    ("formula", "ending"),
    [
        ("a*sinx(x)", "did you mean sin or sinh or sinc?"),
        ("a*k(x + 1)", "to multiply, write k*(...)"),
        ("a*k(x, 1)", "there is no function 'k'\n"),
        ("a*besselJ(x, 2)", "must be 0 or 1"),
        ("a*pnorm(x, sd = 2)", "in order: q mean sd"),
        ("(a + b*x | x)", "random"),
    ],
)
def test_messages(modsel, formula, ending):
    result = modsel.run("fit", modsel.table(x=X, y=noisy(X)), f"y = {formula}", status=1)
    assert ending in result.stderr


@pytest.mark.parametrize(
    ("term", "overflows"),
    [
        ("exp(100*x)", True),
        ("exp(900*x^2) - exp(800*x^2)", True),
        ("1/(x > 0)", False),
        ("log(x)", False),
    ],
)
def test_overflow_is_told_from_a_pole(modsel, term, overflows):
    data = modsel.table(x=X, y=noisy(X))
    models = modsel.models("rank", data, f"bad: y = a + {term}", "y = a*x")
    assert ("overflows" in models["bad"]["message"]) == overflows
