"""Each plain criterion against R 4.2 or its definition."""

import math

import numpy as np
import pytest
from pytest import approx


@pytest.fixture
def cars(modsel):
    return modsel.examples / "mtcars.csv"


def test_a_linear_model_by_every_definition(modsel, cars):
    criteria = ("--criteria", "aic,aicc,bic,hqic,ebic,cp,risk,gcv,srm,fbf")
    model = modsel.models("rank", cars, "m: mpg ~ wt + hp", "mpg ~ wt + hp + qsec", *criteria)["m"]
    # From R: AIC, BIC and deviance of lm(mpg ~ wt + hp), and sigma^2 of the larger model.
    aic, bic, rss, s2, n = 156.6523388256, 162.5152824368, 195.0477547415, 6.644974900553, 32
    ratio, fraction = 3 / n, n**-0.5
    assert model["scores"] == approx(
        {
            "aic": aic,
            "aicc": aic + 2 * 4 * 5 / (n - 5),
            "bic": bic,
            "hqic": aic - 8 + 8 * math.log(math.log(n)),
            "ebic": bic + 2 * math.log(math.comb(3, 2)),
            "cp": rss / s2 - n + 6,
            "risk": (rss + 6 * s2) / n,
            "gcv": n * rss / (n - 3) ** 2,
            "srm": rss
            / n
            / (1 - math.sqrt(ratio - ratio * math.log(ratio) + math.log(n) / (2 * n))),
            "fbf": (1 - fraction) * (aic - 8) / 2
            + 2 * math.log(2 * math.pi * math.e / 3 / fraction)
            + 9 * math.log(5),
        },
        rel=1e-10,
    )


def test_likelihoods_equal_those_of_r(modsel, cars):
    def score(criterion, *arguments):
        return modsel.json("fit", *arguments)["models"][0]["scores"][criterion]

    breaks = modsel.examples / "warpbreaks.csv"
    trials = modsel.table(x=[1, 2, 3, 4, 5], n=[10, 20, 10, 8, 10], y=[0.1, 0.25, 0.4, 0.75, 0.9])
    assert score("aic", cars, "mpg ~ wt", "--weights", "hp") == approx(166.830602207)
    assert score("aic", cars, "am ~ wt", "--family", "binomial", "--link", "probit") == approx(
        23.19873000513
    )
    assert score("bic", breaks, "breaks ~ wool + tension", "--family", "poisson") == approx(
        501.0119026042
    )
    assert score("aic", trials, "y ~ x", "--family", "binomial", "--weights", "n") == approx(
        16.38168670859
    )


def test_description_length_in_its_three_parts(modsel):
    x = np.arange(1.0, 11)
    y = 2 * x**2 + np.random.default_rng(1).standard_normal(10)
    data = modsel.table(x=x, z=-x, y=y)
    a = x**2 @ y / np.sum(x**4)
    parts = modsel.models("rank", data, "m: y = a*x^2", "--sigma", 2)["m"]["mdl_parts"]
    assert parts == approx(
        {
            "residual": np.sum((y - a * x**2) ** 2) / 8 + 5 * math.log(8 * math.pi),
            "structure": 5 * math.log(4) + math.log(2),
            "parameters": math.log(np.sum(x**4) / 4) / 2 + math.log(a) - math.log(3) / 2,
        }
    )
    whole = modsel.models("rank", data, "m: y = a*x^2", "y = a + exp(x)", "--alphabet", "all")
    assert whole["m"]["mdl_parts"]["structure"] == approx(5 * math.log(4 + 2 + 1) + math.log(2))


def test_a_parameter_below_its_precision_is_dropped(modsel):
    x = np.arange(-5.0, 6)
    y = 3 * x + 0.01
    parts = modsel.models("rank", modsel.table(x=x, y=y), "m: y = a + b*x", "--sigma", 1)["m"][
        "mdl_parts"
    ]
    assert parts["residual"] == approx(5.5 * (0.01**2 + math.log(2 * math.pi)))
    assert parts["parameters"] == approx(math.log(110) / 2 + math.log(3) / 2)


@pytest.mark.parametrize(
    ("redundant", "plain", "kept"),
    [
        ("a*exp(x + b)", "a*exp(x)", 0),
        ("(a + b)*x + c + d", "a*x + c", 0),
        ("a*(x + b) + c", "a*x + c", 0),
        ("a*exp(-c*(x - m))", "a*exp(-c*x)", 0),
        # No parameter can be 0, but `a` can be made too large to have a precision.
        ("abs(a)^(b*x)", "exp(b*x)", 1),
    ],
)
def test_redundant_parameters_get_their_shortest_length(modsel, redundant, plain, kept):
    x = np.linspace(0.1, 2, 12)
    data = modsel.table(x=x, y=1 + 0.7 * x + np.random.default_rng(1).normal(0, 0.1, 12))
    for seed in [1, 2, 3]:
        rows = modsel.models("rank", data, f"r: y = {redundant}", f"p: y = {plain}", "--seed", seed)
        found, wanted = rows["r"]["mdl_parts"], rows["p"]["mdl_parts"]
        assert found["residual"] == approx(wanted["residual"], abs=1e-6)
        assert found["parameters"] == approx(wanted["parameters"] + kept * math.log(2), abs=1e-5)


def test_the_classification_bound(modsel):
    """Hastie, Tibshirani & Friedman, equation 7.46, for a training error of a fifth."""
    data = modsel.table(x=[0] * 500 + [1] * 500, y=[0] * 400 + [1] * 100 + [0] * 100 + [1] * 400)
    model = modsel.models("rank", data, "m: y ~ x", "--family", "binomial", "--by", "srm")["m"]
    epsilon = 4 * (2 * (math.log(2 * 1000 / 2) + 1) - math.log(0.05 / 4)) / 1000
    assert model["vc"] == 2
    assert model["scores"]["srm"] == approx(0.2 + epsilon / 2 * (1 + math.sqrt(1 + 0.8 / epsilon)))


def test_what_does_not_apply_says_why(modsel, cars):
    models = ("k: kernel(mpg ~ wt)", "l: lasso(mpg ~ wt + hp)", "g: log(mpg) ~ wt")
    found = modsel.models("rank", cars, *models, "--criteria", "mdl,srm,cp", "--by", "aic")
    assert "infinite" in found["k"]["unavailable"]["srm"]
    assert "shrunken" in found["l"]["unavailable"]["mdl"]
    assert "left sides differ" in found["g"]["unavailable"]["cp"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["log(mpg) ~ wt + hp"],
        ["carb ~ wt + hp", "--family", "poisson"],
        ["mpg = a + b*wt + c*hp", "--weights", "cyl"],
    ],
)
def test_simulated_df_counts_free_parameters(modsel, cars, arguments):
    (model,) = modsel.json("fit", cars, *arguments, "--criteria", "edf")["models"]
    assert model["scores"]["edf"] == approx(3, abs=3 * model["score_se"]["edf"])
    assert model["score_se"]["edf"] < 0.1


def test_simulated_df_charges_for_a_search(modsel):
    """The best of 8 useless orthogonal columns spends the largest of 8 chi-squares, 3.43."""
    random = np.random.default_rng(1)
    x = np.linalg.qr(random.standard_normal((40, 8)))[0]
    noise = random.standard_normal(40)
    data = modsel.table(**{f"x{j}": x[:, j] for j in range(8)}, y=noise - x @ (x.T @ noise))
    models = modsel.json(
        "rank", data, "subsets(y ~ 0 + ., max=1)", "--criteria", "edf", "--sigma", 1
    )["models"]
    (best,) = (model for model in models if model["df"] == 1 and "edf" in model["scores"])
    largest = np.mean(np.max(random.standard_normal((100000, 8)) ** 2, axis=1))
    assert best["scores"]["edf"] == approx(largest, abs=3 * best["score_se"]["edf"])


def test_simulated_df_of_a_poor_member_is_as_sharp_as_a_good_ones(modsel, cars):
    """The mean alone has 1 df, and each draw of it is a chi-square, with variance 2."""
    mean = modsel.models("rank", cars, "subsets(mpg ~ wt + hp)", "--criteria", "edf")["1"]
    assert mean["score_se"]["edf"] == approx((2 / 1000) ** 0.5, rel=0.3)
    assert mean["scores"]["edf"] == approx(1, abs=3.5 * mean["score_se"]["edf"])


def test_simulated_df_of_a_formula_search_with_a_clear_winner(modsel):
    """Where a*x wins every draw, the search costs no more than that one parameter."""
    x = np.arange(1.0, 13)
    data = modsel.table(x=x, y=5 * x + np.random.default_rng(1).standard_normal(12))
    best = modsel.json("rank", data, "search(y ~ x, size=3)", "--criteria", "edf")["models"][0]
    assert best["scores"]["edf"] == approx(1, abs=3 * best["score_se"]["edf"])


def test_exact_fits_differ_in_cp_only_by_their_df(modsel):
    x = np.linspace(0.1, 3, 200)
    data = modsel.table(x=x, y=0.3 + 0.7 * x)
    models = modsel.models("rank", data, "a: y ~ x", "b: y ~ poly(x, 3)", "--criteria", "cp")
    assert models["b"]["scores"]["cp"] - models["a"]["scores"]["cp"] == approx(4, abs=1e-9)
