"""s() and gam(). The figures are those of mgcv 1.8 on `columns()`, with s(..., bs="cr"),
method="REML" and select=TRUE."""

import numpy as np
import pytest
from pytest import approx

TERMS = "s(x, k=10) + s(z, k=10) + g"
FAMILIES = {"y": "gaussian", "b": "binomial"}


def columns():
    """Equidistributed sequences, which R can make too."""
    i = np.arange(1, 301)
    x, z, w, u = (i * np.sqrt(a) % 1 for a in (2, 3, 5, 7))
    g = np.array(list("abc"))[i % 3]
    e = np.sin(6 * x) + 4 * (z - 0.5) ** 2 + 0.5 * (g == "b")
    v = (i * i * 7919 % 1009 + 0.5) / 1009
    noise = np.log(v / (1 - v))
    return {
        "x": x,
        "z": z,
        "w": w,
        "g": g,
        "y": e + 0.3 * noise,
        "b": (2 * e - 1 + noise > 0).astype(int),
        "c": np.floor(np.exp(1 + e + 0.35 * noise)),
        "p": np.exp(e + 0.25 * noise),
        "t": e + 0.1 * noise * abs(noise),
        "k": np.where(e + noise > 1.5, "k2", np.where(u < 0.5, "k1", "k0")),
    }


def fit(modsel, data, model, *options):
    return modsel.json("fit", data, model, *options)["models"][0]


def smooth_df(model):
    return [smooth["df"] for smooth in model["smooths"]]


def predict(modsel, **new):
    return modsel.json("predict", "m.json", modsel.table("new.csv", **new))["predictions"]


@pytest.mark.parametrize(
    ("response", "family", "df", "effect", "se", "mean"),
    [
        ("y", "gaussian", [6.5912, 3.2245], 0.6123, 0.0668, 1.9166),
        ("b", "binomial", [5.1829, 1.7793], 0.9412, 0.3626, 1 / (1 + np.exp(-3.0388))),
        ("b", "binomial, link=probit", [5.17, 1.7895], 0.5371, 0.2084, 0.9592),
        # Of s(z), a symmetric parabola, mgcv keeps part of a line, which it defines otherwise.
        ("c", "poisson", [7.0887], 0.7802, 0.0543, np.exp(3.1353)),
        ("c", "negbin", [6.2817, 2.9601], 0.7777, 0.0894, np.exp(3.1145)),
        ("p", "gamma", [6.9597, 3.5271], 0.6136, 0.0565, np.exp(1.9897)),
    ],
)
def test_agrees_with_mgcv(modsel, response, family, df, effect, se, mean):
    text = f"{response} ~ {TERMS} with family={family}"
    model = fit(modsel, modsel.table(**columns()), text, "--save", "m.json")
    assert smooth_df(model)[: len(df)] == approx(df, abs=0.25)
    assert model["df"] == approx(3 + sum(smooth_df(model)))
    assert model["parameters"][1]["value"] == approx(effect, abs=se / 10)
    # mgcv's dispersion for the gamma family is Pearson's, and ours is of maximum likelihood.
    assert model["parameters"][1]["se"] == approx(se, rel=0.1 if family == "gamma" else 0.03)
    assert predict(modsel, x=[0.3], z=[0.8], g=["b"]) == approx([mean], rel=0.02)


def test_classes_agree_with_mgcv(modsel):
    model = fit(modsel, modsel.table(**columns()), f"k ~ {TERMS}")
    assert smooth_df(model) == approx([0.208, 0, 3.798, 1.180], abs=0.25)
    effect = next(p for p in model["parameters"] if p["name"] == "k2:g[b]")
    assert [effect["value"], effect["se"]] == approx([0.6735, 0.3684], abs=0.01)


def test_heavy_tails_resist_an_outlier(modsel):
    table = columns()
    table["t"][np.argmin(abs(table["x"] - 0.3))] = 50
    fit(modsel, modsel.table(**table), f"t ~ {TERMS} with family=student", "--save", "m.json")
    assert predict(modsel, x=[0.3], z=[0.8], g=["b"]) == approx([1.864], abs=0.05)


def test_extrapolates_along_a_line_with_the_intervals_of_mgcv(modsel):
    model = fit(modsel, modsel.table(**columns()), f"y ~ {TERMS}", "--save", "m.json")
    far = predict(modsel, x=[1.2, 2.2, 3.2], z=[0.5] * 3, g=["b"] * 3)
    assert far[0] == approx(1.7927, abs=0.02) and far[2] - far[1] == approx(far[1] - far[0])
    new = modsel.table("new.csv", x=[0.3, 1.2], z=[0.8, 0.5], g=["b"] * 2)
    result = modsel.json("predict", "m.json", new)
    widths = np.subtract(result["upper"], result["lower"])
    variance = model["rss"] / (300 - model["df"])
    errors = np.sqrt((widths / (2 * 1.9682)) ** 2 - variance)
    assert errors == approx([0.0912, 0.5256], rel=0.03)


@pytest.mark.parametrize("response", ["y", "b"])
def test_units_do_not_matter(modsel, response):
    table, text = columns(), f"gam({response} ~ x + z + w + g)"
    before = fit(modsel, modsel.table(**table), text, "--family", FAMILIES[response])
    table.update(x=table["x"] * 1e-90, z=1e6 - 1e3 * table["z"], y=table["y"] * 1e40)
    after = fit(modsel, modsel.table(**table), text, "--family", FAMILIES[response])
    assert smooth_df(after) == approx(smooth_df(before), abs=1e-4)


def test_a_term_shrinks_to_a_line_or_to_nothing(modsel):
    x, z = (grid.ravel() for grid in np.meshgrid(np.arange(12), np.arange(12)))
    data = modsel.table(x=x, z=z, few=x % 2, y=2 * x + (-1.0) ** (x + z))
    model = fit(modsel, data, "gam(y ~ .)")
    assert [smooth["name"] for smooth in model["smooths"]] == ["s(x)", "s(z)"]
    assert smooth_df(model) == [approx(1, abs=1e-3), 0]
    assert [p["name"] for p in model["parameters"]] == ["(Intercept)", "few"]


def test_each_fold_chooses_its_own_smoothing(modsel):
    table, errors = {name: columns()[name] for name in "xy"}, []
    fold = np.arange(300) % 2
    for held in (fold == 0, fold == 1):
        training = modsel.table(**{name: values[~held] for name, values in table.items()})
        fit(modsel, training, "y ~ s(x)", "--save", "m.json")
        errors += list(table["y"][held] - predict(modsel, x=table["x"][held]))
    model = fit(modsel, modsel.table(**table, f=fold), "y ~ s(x)", "--fold-column", "f")
    assert model["scores"]["cv"] == approx(np.mean(np.square(errors)), rel=1e-9)


def test_a_leverage_is_the_relative_variance_of_the_fitted_value(modsel):
    table = {name: columns()[name] for name in "xy"}
    table["x"][0] = 1.1
    model = fit(modsel, modsel.table(**table), "y ~ s(x)", "--save", "m.json")
    row = next(row for row in model["diagnostics"]["notable_rows"] if row["name"] == "1")
    result = modsel.json("predict", "m.json", modsel.table("new.csv", x=[1.1]))
    error = (result["upper"][0] - result["lower"][0]) / (2 * 1.9682)
    assert error**2 / (model["rss"] / (300 - model["df"])) - 1 == approx(row["leverage"], abs=1e-3)


def test_with_no_smooth_term_it_is_the_linear_model(modsel):
    table = {**columns(), "h": np.arange(300) % 11, "site": np.arange(300) // 20}
    table["few"] = 2000 + np.arange(300) // 7 % 4
    data, terms = modsel.table(**table), "y ~ g*few + factor(h) + I(2*few)"
    for options in ((), ("--group", "site"), ("--weights", "p")):
        ours, plain = (fit(modsel, data, text, *options) for text in (f"gam({terms})", terms))
        assert ours["nll"] == approx(plain["nll"])
        for key in ("value", "se"):
            expected = [p[key] for p in plain["parameters"]]
            assert [p[key] for p in ours["parameters"]] == approx(expected, rel=1e-6)


def test_a_far_outlier_in_x_leaves_the_curve(modsel):
    x = np.r_[np.linspace(0, 1, 2500), 1000]
    fit(modsel, modsel.table(x=x, y=np.sin(6 * x)), "y ~ s(x)", "--save", "m.json")
    assert predict(modsel, x=[0.25, 0.5]) == approx(np.sin([1.5, 3]), abs=1e-3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("y ~ s(g)", "is text"),
        ("y ~ s(x, z)", "s takes one column"),
        ("y ~ s(x, by=g)", "by=g is not available"),
        ("y ~ s(x, k=2)", "from 3 up"),
        ("y ~ s(x, k=201)", "at most 200"),
        ("y ~ te(x, z)", "te() is not a term"),
        ("y ~ s(x)*g", "an interaction with s()"),
        ("y ~ s(x) + (1 | g)", "not available with smooth terms"),
        ("y ~ s(x) with ar=1", "not available with smooth terms"),
        ("y ~ s(x) + z where z > 0", "`where` is not available"),
        ("lasso(y ~ s(x))", "s(x) is not available in lasso"),
        ("y ~ s(log(x - 0.5))", "is not finite in row 1"),
    ],
)
def test_refusals(modsel, model, message):
    done = modsel.run("fit", modsel.table(**columns()), model, status=1)
    assert message in " ".join((done.stderr + done.stdout).split())
