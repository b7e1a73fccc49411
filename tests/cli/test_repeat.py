"""repeat(): the copies, their order, and the verdict on their count."""

import csv

import numpy as np
import pytest
from scipy.optimize import curve_fit

PEAK = "A*exp(-((x - m)/s)^2/2)"
X = np.linspace(0, 20, 200)


def gaussian(x, a, m, s):
    return a * np.exp(-(((x - m) / s) ** 2) / 2)


# The formula, its function, and each copy's parameters in the order that is reported.
COMPONENTS = {
    "gaussian": (PEAK, gaussian, [(5, 6, 1), (3, 8.5, 0.8), (2, 14, 0.7)]),
    "lorentzian": (
        "A/(1 + ((x - m)/w)^2)",
        lambda x, a, m, w: a / (1 + ((x - m) / w) ** 2),
        [(2, 4, 0.4), (5, 10, 1), (3, 11.5, 0.6)],
    ),
    "exponential": (
        "A*exp(-k*x)",
        lambda x, a, k: a * np.exp(-k * x),
        [(10, 0.2), (20, 1.5)],
    ),
    "sinusoid": (
        "A*sin(w*x + p)",
        lambda x, a, w, p: a * np.sin(w * x + p),
        [(1, 1.1, 0.3), (2, 2.9, 1), (0.5, 7, -1)],
    ),
    "sigmoid": (
        "A/(1 + exp(-(x - m)/s))",
        lambda x, a, m, s: a / (1 + np.exp(-(x - m) / s)),
        [(2, 5, 0.5), (3, 13, 1)],
    ),
}


def total(function, copies, x):
    return 1 + sum(function(x, *copy) for copy in copies)


def peaks(modsel, count=3, seed=1):
    noise = np.random.default_rng(seed).normal(0, 0.1, X.size)
    return modsel.table(x=X, y=total(gaussian, COMPONENTS["gaussian"][2][:count], X) + noise)


def values(model):
    return {p["name"]: p["value"] for p in model["parameters"]}


def codes(model):
    return {warning["name"] for warning in model.get("warnings", [])}


@pytest.mark.parametrize("kind", COMPONENTS)
def test_the_true_count_wins_at_the_optimum_that_scipy_finds_from_the_truth(modsel, kind):
    text, function, truth = COMPONENTS[kind]
    y = total(function, truth, X) + np.random.default_rng(2).normal(0, 0.1, X.size)

    def curve(x, c, *flat):
        return c - 1 + total(function, np.reshape(flat, np.shape(truth)), x)

    best, _ = curve_fit(curve, X, y, [1, *np.ravel(truth)])
    result = modsel.json("rank", modsel.table(x=X, y=y), f"m: y = c + repeat(1..4, {text})")
    models = {model["name"]: model for model in result["models"]}
    assert result["selected"] == f"m[{len(truth)}]"
    chosen = models[result["selected"]]
    assert chosen["rss"] == pytest.approx(np.sum((y - curve(X, *best)) ** 2), rel=1e-6)
    keys = np.reshape(list(values(chosen).values())[1:], np.shape(truth))[:, 1]
    assert keys == pytest.approx(best[1:].reshape(np.shape(truth))[:, 1], rel=1e-3)
    assert kind == "sigmoid" or "equivalent_optimum" not in codes(chosen)
    rss = [models[f"m[{count}]"]["rss"] for count in range(1, 5)]
    assert np.all(np.diff(rss) <= 1e-9)


def test_a_count_gives_the_same_fit_alone_as_in_a_range(modsel):
    data = peaks(modsel)
    ranged = modsel.models("rank", data, f"m: y = c + repeat(1..4, {PEAK})")["m[4]"]
    alone = modsel.models("rank", data, f"m: y = c + repeat(4, {PEAK})")["m"]
    assert values(alone) == values(ranged)


def test_an_outlier_is_not_counted_as_a_peak(modsel):
    y = 1 + gaussian(X, 5, 6, 1) + np.random.default_rng(3).normal(0, 0.1, X.size)
    y[150] += 1.5
    result = modsel.json("rank", modsel.table(x=X, y=y), f"m: y = c + repeat(1..3, {PEAK})")
    assert result["selected"] == "m[1]"


def test_a_peak_on_two_points_is_counted(modsel):
    y = 1 + gaussian(X, 5, 6, 1) + np.random.default_rng(3).normal(0, 0.1, X.size)
    y[150:152] += 3
    result = modsel.json("rank", modsel.table(x=X, y=y), f"m: y = c + repeat(1..3, {PEAK})")
    assert result["selected"] == "m[2]"


def test_shared_parameters_and_clauses_on_one_copy(modsel):
    model = f"m: y = c + repeat(3, {PEAK}, shared=[s]) where A <= 4, m[3] := 14"
    found = values(modsel.models("fit", peaks(modsel), model)["m"])
    assert list(found) == ["c", "A[1]", "m[1]", "s", "A[2]", "m[2]", "A[3]"]
    assert found["A[1]"] == 4
    terms = "a*exp(-((x - u)/s)^2/2) + b*exp(-((x - v)/s)^2/2) + d*exp(-((x - 14)/s)^2/2)"
    by_hand = f"m: y = c + {terms} where a <= 4, b <= 4, u = 6, v = 8.5"
    expected = values(modsel.models("fit", peaks(modsel), by_hand)["m"])
    assert list(found.values()) == pytest.approx(list(expected.values()), rel=1e-5)


def test_a_saved_model_predicts_the_fitted_curve(modsel):
    data = peaks(modsel)
    model = f"m: y = c + repeat(3, {PEAK})"
    c, *flat = values(modsel.models("fit", data, model, "--save", "m.json")["m"]).values()
    rows = csv.DictReader(
        modsel.run("predict", "m.json", data, "--format", "csv").stdout.splitlines()
    )
    expected = c - 1 + total(gaussian, np.reshape(flat, (3, 3)), X)
    assert [float(row["prediction"]) for row in rows] == pytest.approx(expected)


def test_the_evidence_counts_the_permutations(modsel):
    """Confining each of three peaks to a third of the range multiplies the evidence by 3^3/3!."""
    y = total(gaussian, [(3, 3, 0.7), (4, 10, 0.7), (2, 17, 0.7)], X)
    data = modsel.table(x=X, y=y + np.random.default_rng(4).normal(0, 0.1, X.size))
    model = f"y = 1 + repeat(3, {PEAK}) where s := 0.7, A ~ normal(0, 5), "
    free, apart = "free: " + model + "0 < m < 21", "apart: " + model
    apart += "0 < m[1] < 7, 7 < m[2] < 14, 14 < m[3] < 21"
    models = modsel.models("rank", data, free, apart, "--by", "evidence", "--sigma", "0.1")
    difference = models["free"]["scores"]["evidence"] - models["apart"]["scores"]["evidence"]
    assert difference == pytest.approx(np.log(27 / 6), abs=0.1)


def test_the_report_draws_the_components(modsel):
    modsel.run("fit", peaks(modsel), f"y = c + repeat(3, {PEAK})", "--report", "r.html")
    assert "copy 3" in (modsel.folder / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (f"y = repeat(31, {PEAK})", "at most 30 copies"),
        (f"y = repeat(0, {PEAK})", "whole number of copies"),
        (f"y = repeat(2, repeat(2, {PEAK}))", "not inside another repeat"),
        (f"y = repeat(2, {PEAK}, shared=[q])", "'q' is not one"),
        (f"y = c[x] + repeat(2, {PEAK})", "repeat cannot be combined"),
        (f"vary(y = c + repeat(2, {PEAK}), by=x)", "repeat cannot be combined"),
        ("y = a + repeat(2, a*x)", "would all be equal"),
        (f"y = repeat(2, {PEAK}) + repeat(2, A*exp(-k*x))", "more than one repeat"),
        (f"y = repeat(2, {PEAK}) where A > 0, A[2] < -1", "contradicts"),
    ],
)
def test_mistakes_are_named(modsel, model, message):
    assert message in modsel.run("rank", peaks(modsel), model, status=1).stderr
