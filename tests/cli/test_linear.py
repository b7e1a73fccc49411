"""Terms models and their searches, end to end."""

from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats


def values(model):
    return {p["name"]: p["value"] for p in model["parameters"]}


def warnings(owner):
    return {w["name"]: w["message"] for w in owner["warnings"]}


def fit(modsel, data, model, *options):
    return modsel.json("fit", data, model, *options)["models"][0]


def exact_least_squares(columns, y):
    """By elimination on the normal equations, in rational arithmetic."""
    both = [[Fraction(v) for v in column] for column in (*columns, y)]
    rows = [[sum(map(Fraction.__mul__, a, b)) for b in both] for a in both[:-1]]
    for i in range(len(rows)):
        rows[i] = [v / rows[i][i] for v in rows[i]]
        for j in set(range(len(rows))) - {i}:
            rows[j] = [v - rows[j][i] * p for v, p in zip(rows[j], rows[i], strict=True)]
    return [row[-1] for row in rows]


@pytest.fixture
def random():
    return np.random.default_rng(7)


def test_lm_and_its_diagnostics_match_r(modsel):
    # R: lm(mpg ~ wt + hp, mtcars), with hatvalues() and cooks.distance().
    model = fit(modsel, modsel.examples / "mtcars.csv", "mpg ~ wt + hp")
    assert list(values(model).values()) == approx([37.22727012, -3.87783074, -0.03177295])
    assert [p["se"] for p in model["parameters"]] == approx([1.59878754, 0.63273349, 0.00902971])
    checks = model["diagnostics"]
    assert (checks["sigma"], checks["explained"]) == approx((2.593412, 0.8267855))
    assert checks["residuals"]["q1"] == approx(-1.600222)
    [row] = checks["notable_rows"]
    assert (row["leverage"], row["cooks_distance"]) == approx((0.3942082, 0.2720397))


def test_poisson_glm_matches_r(modsel):
    # R: glm(breaks ~ wool + tension, poisson, warpbreaks).
    data = modsel.examples / "warpbreaks.csv"
    model = fit(modsel, data, "breaks ~ wool + tension", "--family", "poisson")
    assert model["scores"]["aic"] == approx(493.055966)
    wool = model["parameters"][1]
    assert (wool["name"], wool["value"], wool["se"]) == (
        "wool[B]",
        approx(-0.2059884),
        approx(0.05157117, rel=1e-5),
    )


@pytest.mark.parametrize("degree", [3, 6, 12])
def test_powers_of_calendar_years_are_accurate(modsel, random, degree):
    year = list(range(1980, 2021))
    y = random.normal(size=len(year))
    data = modsel.table(year=year, y=y)
    powers = [[t**d for t in year] for d in range(degree + 1)]
    exact = exact_least_squares(powers, y)
    model = modsel.json("fit", data, f"y ~ poly(year, {degree})", "--save", "m.json")["models"][0]
    assert list(values(model).values()) == approx([float(b) for b in exact], rel=1e-9, abs=0)
    fitted = [float(sum(b * t**d for d, b in enumerate(exact))) for t in year]
    assert modsel.json("predict", "m.json", data)["predictions"] == approx(fitted, abs=1e-10)


@pytest.mark.parametrize(
    ("terms", "same_span"),
    [("0 + g + poly(year, 6)", "g + poly(year, 6)"), ("g/poly(year, 6)", "g*poly(year, 6)")],
)
def test_so_they_are_beside_any_coding_of_a_factor(modsel, random, terms, same_span):
    data = modsel.table(year=range(1980, 2022), g=["a", "b", "c"] * 14, y=random.normal(size=42))
    model, wanted = fit(modsel, data, f"y ~ {terms}"), fit(modsel, data, f"y ~ {same_span}")
    assert (model["df"], model["rss"]) == (wanted["df"], approx(wanted["rss"], rel=1e-10))
    ours, theirs = list(values(model).values()), list(values(wanted).values())
    assert (ours[0], ours[3]) == approx((theirs[0], theirs[3]), rel=1e-8)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(("scale", "shift"), [(1e8, 0), (1e-8, 0), (1, 1e6)])
def test_units_and_origins_do_not_matter(modsel, random, family, scale, shift):
    a, b, noise = random.normal(size=(3, 60))
    y = (a + a * b + 2 * noise > 0) * 1
    models = ("y ~ a*b", "y ~ poly(a, 3) + b", "subsets(y ~ a*b, keep=all)", "--family", family)
    plain = modsel.models("rank", modsel.table(a=a, b=b, y=y), *models)
    moved = modsel.models(
        "rank", modsel.table(a=a * scale + shift, b=b * scale + shift, y=y), *models
    )
    for name, model in plain.items():
        assert (moved[name]["df"], moved[name]["nll"]) == (
            model["df"],
            approx(model["nll"], rel=1e-8),
        )


def test_the_later_of_collinear_columns_is_dropped(modsel, random):
    u, v, z, y = random.normal(size=(4, 30))
    constant = [0.3, 0.1 + 0.2] * 15
    data = modsel.table(a=u + 1e6, b=v + 1e6, gap=u - v, k=constant, tiny=1 + 1e-9 * z, y=y)
    model = fit(modsel, data, "y ~ .")
    assert list(values(model)) == ["(Intercept)", "a", "b", "tiny"]
    assert warnings(model)["collinear"].startswith("gap ")
    assert warnings(model)["constant_column"].startswith("k ")


def test_an_interaction_outlives_its_dropped_margin(modsel, random):
    a, z, y = random.normal(3, size=(3, 30))
    model = fit(modsel, modsel.table(a=a, b=2 * a + 1, z=z, y=y), "y ~ a + b*z")
    wanted = np.linalg.lstsq(np.column_stack([a**0, a, z, (2 * a + 1) * z]), y, rcond=None)[0]
    assert values(model) == approx(dict(zip(["(Intercept)", "a", "z", "b:z"], wanted, strict=True)))


def test_more_columns_than_rows(modsel, random):
    data = modsel.table(**{f"x{j}": random.normal(size=8) for j in range(20)}, y=range(8))
    model = modsel.models("rank", data, "all: y ~ .", "y ~ 1")["all"]
    assert model["df"] == 8
    assert "more columns than rows" in warnings(model)["collinear"]
    assert "bic" in model["unavailable"]


@pytest.mark.parametrize(
    ("family", "x", "y", "separated"),
    [
        ("binomial", [1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 1, 1], True),
        ("binomial", [1, 2, 3, 3, 5, 6], [0, 0, 0, 1, 1, 1], True),
        ("binomial", [1, 2, 3.001, 3, 5, 6], [0, 0, 0, 1, 1, 1], False),
        ("binomial", [1, 2, 3, 4, 5, 5000], [0, 1, 0, 1, 1, 1], False),
        ("poisson", [0, 0, 0, 1, 1, 1], [0, 0, 0, 2, 0, 5], True),
        ("poisson", [-900, 0, 0, 1, 1, 1], [0, 1, 0, 2, 0, 5], False),
    ],
)
def test_separation(modsel, family, x, y, separated):
    model = fit(modsel, modsel.table(x=x, y=y), "y ~ x", "--family", family)
    assert model["status"] == "ok"
    assert ("separation" in warnings(model)) == separated


@pytest.mark.parametrize(
    ("family", "link", "mean"),
    [
        ("gaussian", "log", np.exp),
        ("gaussian", "inverse", np.reciprocal),
        ("gaussian", "square", np.sqrt),
        ("binomial", "probit", special.ndtr),
        ("binomial", "identity", np.positive),
        ("poisson", "identity", np.positive),
        ("poisson", "square", np.sqrt),
    ],
)
def test_links_reach_the_optimum_that_scipy_finds(modsel, random, family, link, mean):
    x, offset = random.uniform(size=80), random.uniform(0, 0.05, size=80)
    w = random.integers(20, 30, size=80)
    truth = mean(0.3 + 0.4 * x + offset)
    y, log_density = {
        "gaussian": (truth + random.normal(size=80) / w, lambda m: -w * (y - m) ** 2),
        "binomial": (
            random.binomial(w, truth.clip(0, 1)) / w,
            lambda m: w * (y * np.log(m) + (1 - y) * np.log(1 - m)),
        ),
        "poisson": (random.poisson(truth * w) / w, lambda m: w * (y * np.log(m) - m)),
    }[family]
    options = ("--family", family, "--link", link, "--weights", "w", "--offset", "o")
    model = fit(modsel, modsel.table(x=x, o=offset, w=w, y=y), "y ~ x", *options)
    best = optimize.minimize(
        lambda b: -log_density(mean(b[0] + b[1] * x + offset)).sum(),
        [0.3, 0.4],
        method="Nelder-Mead",
        options={"xatol": 1e-9},
    )
    assert list(values(model).values()) == approx(best.x, abs=1e-6)


def test_an_optimum_on_the_edge_of_the_means(modsel):
    # With the mean held to 0 at x = 0, the slope is sum(y)/sum(x).
    x, y = np.arange(8), np.array([0, 0, 0, 1, 2, 6, 9, 14])
    options = ("--family", "poisson", "--link", "identity")
    model = fit(modsel, modsel.table(x=x, y=y), "y ~ x", *options)
    assert model["nll"] == approx(-stats.poisson.logpmf(y, x * y.sum() / x.sum()).sum(), abs=1e-7)
    assert (model["status"], "at_bound" in warnings(model)) == ("ok", True)


def test_bounds_and_fixed_values_are_honoured(modsel, random):
    a, b, c, d, noise = random.normal(size=(5, 40))
    b += a
    y = 1 + 2 * a - b + c + 3 * d + noise
    data = modsel.table(a=a, b=b, c=c, d=d, y=y)
    model = fit(modsel, data, "y ~ . where 0 <= a <= 5, b >= 0, c <= 0.5, d := 2")
    bounds = ([-np.inf, 0, 0, -np.inf], [np.inf, 5, np.inf, 0.5])
    best = optimize.lsq_linear(np.column_stack([a**0, a, b, c]), y - 2 * d, bounds, method="bvls")
    assert list(values(model).values()) == approx(best.x)
    assert (model["df"], model["rss"]) == (4, approx(2 * best.cost))
    assert "b, c" in warnings(model)["at_bound"]
    refused = modsel.run("rank", data, "y ~ b", "y ~ a where e >= 0", status=1)
    assert "not among" in refused.stderr


def test_bounds_on_the_variance_mean_what_they_do_in_a_formula(modsel):
    terms = "t: mpg ~ 0 + wt where 0 <= wt <= 9, 50 <= sigma2 <= 90"
    formula = "f: mpg = b*wt where 0 <= b <= 9, 50 <= sigma2 <= 90"
    data = modsel.examples / "mtcars.csv"
    models = modsel.models("rank", data, terms, formula, "--by", "evidence")
    assert models["t"]["scores"] == approx(models["f"]["scores"], abs=0.01)


def test_a_back_tick_in_a_name_is_doubled(modsel, random):
    x, noise = random.normal(size=(2, 20))
    data = modsel.table(**{"a`b": x}, y=3 * x + noise)
    best = modsel.json("rank", data, "subsets(y ~ .)")["models"][0]
    assert best["model"] == "y ~ `a``b`"
    assert values(fit(modsel, data, best["model"]))["a`b"] == values(best)["a`b"]


def test_a_range_of_degrees_may_start_at_the_constant(modsel):
    data = modsel.examples / "mtcars.csv"
    models = modsel.models("rank", data, "mpg ~ poly(wt, 0..1)", "mpg ~ legendre(wt, 0)", "mpg ~ 1")
    for name in ("mpg ~ poly(wt, 0)", "mpg ~ legendre(wt, 0)"):
        assert models[name]["scores"] == models["mpg ~ 1"]["scores"]


def test_the_inverse_link_finds_a_pole_among_the_rows(modsel, random):
    for _ in range(4):
        x, z, noise = random.normal(size=(3, 40))
        mean = 1 / (0.2 + 0.3 * x + 0.3 * z)
        data = modsel.table(x=x, z=z, y=mean + noise)
        assert fit(modsel, data, "y ~ x + z", "--link", "inverse")["rss"] <= noise @ noise


def test_a_terms_model_costs_what_its_formula_does(modsel):
    terms = "t: mpg ~ poly(wt, 2) + log(hp):qsec"
    formula = "f: mpg = a + b*wt + c*wt^2 + d*log(hp)*qsec"
    models = modsel.models("rank", modsel.examples / "mtcars.csv", terms, formula)
    assert models["t"]["scores"] == approx(models["f"]["scores"])


@pytest.mark.parametrize("by", ["bic", "mdl", "fbf", "srm", "evidence"])
def test_the_kept_subsets_are_the_best_of_all(modsel, by):
    def ranked(keep):
        search = f"subsets(mpg ~ wt + hp + qsec + am + factor(cyl) + drat, keep={keep})"
        options = ("--by", by, "--model-prior", "size")
        return modsel.json("rank", modsel.examples / "mtcars.csv", search, *options)

    few, every = ranked(4), ranked("all")
    assert len(every["models"]) == 64
    for ours, wanted in zip(few["models"][:4], every["models"], strict=False):
        assert (ours["name"], ours.get("weight", 0)) == (
            wanted["name"],
            approx(wanted.get("weight", 0)),
        )


def test_the_size_prior_is_even_over_the_sizes_that_always_leaves(modsel):
    def posteriors(prior):
        search = "subsets(mpg ~ wt + hp + qsec + am, always=[wt])"
        options = ("--by", "evidence", "--model-prior", prior)
        return modsel.models("rank", modsel.examples / "mtcars.csv", search, *options)

    flat, sized = posteriors("uniform"), posteriors("size")
    odds = {name: m["posterior"] / special.comb(3, m["df"] - 2) for name, m in flat.items()}
    total = sum(odds.values())
    assert {name: m["posterior"] * total for name, m in sized.items()} == approx(odds)


@pytest.mark.parametrize("by", ["gcv", "press", "loo"])
def test_importance_is_by_bic_where_the_criterion_has_no_weights(modsel, by):
    def importance(criterion):
        search = "subsets(y ~ ., keep=2)"
        result = modsel.json("rank", modsel.examples / "cement.csv", search, "--by", criterion)
        return [term["weight"] for term in result["importance"]]

    assert importance(by) == approx(importance("bic"))


def test_twins_share_their_importance(modsel, random):
    a, b, c, noise = random.normal(size=(4, 30))
    data = modsel.table(a=a, copy=2 * a, b=b, c=c, y=0.3 * a + 0.3 * b + noise)
    plain = modsel.json("rank", data, "subsets(y ~ a + b + c)")
    doubled = modsel.json("rank", data, "subsets(y ~ ., keep=2)")
    alone = {term["name"]: term["weight"] for term in plain["importance"]}
    # Of a, copy and a + copy, two hold each.
    shared = {**alone, "a": alone["a"] * 2 / 3, "copy": alone["a"] * 2 / 3}
    assert {term["name"]: term["weight"] for term in doubled["importance"]} == approx(shared)


@pytest.mark.parametrize(
    ("direction", "selected"),
    [("forward", "cyl + hp + wt"), ("backward", "wt + qsec + am"), ("both", "cyl + hp + wt")],
)
def test_stepwise_selects_what_r_does(modsel, direction, selected):
    search = f"stepwise(mpg ~ ., direction={direction})"
    result = modsel.json("rank", modsel.examples / "mtcars.csv", search, "--by", "aic")
    assert result["selected"] == selected


def test_searches_among_many_columns(modsel, random):
    x = random.normal(size=(300, 40))
    y = 3 * x[5] - 3 * x[77] + random.normal(size=40)
    data = modsel.table(**{f"x{j}": column for j, column in enumerate(x)}, y=y)
    for search in ("stepwise(y ~ .)", "subsets(y ~ ., max=2)"):
        models = modsel.json("rank", data, search, "--by", "ebic")["models"]
        assert next(model["name"] for model in models if model["df"] == 3) == "x5 + x77"
    assert "stepwise stopped" in modsel.run("rank", data, "stepwise(y ~ .)", "--sigma", 1).stderr
    walked = modsel.json("rank", data, "stepwise(y ~ ., max=6)", "--by", "ebic")["models"]
    assert sorted(model["df"] for model in walked) == list(range(1, 8))
    message = modsel.run("rank", data, "subsets(y ~ .)", status=1).stderr
    assert all(word in message for word in ("years", "max=", "stepwise", "lasso"))


def test_an_exact_fit_among_many_columns_ends_soon(modsel, random):
    x = random.normal(size=(30, 100))
    data = modsel.table(**{f"x{j}": column for j, column in enumerate(x)}, y=x[3] - 2 * x[20])
    result = modsel.json("rank", data, "subsets(y ~ .)")
    assert result["selected"] == "x3 + x20"
    # The larger exact fits count once for each size, and each term divides a weight by sqrt(n).
    assert result["models"][0]["weight"] == approx(1 - 0.1)


@pytest.mark.parametrize(
    ("family", "width", "twin"),
    [
        ("gaussian", 32, False),
        ("gaussian", 14, False),
        ("gaussian", 11, True),
        ("poisson", 17, False),
    ],
)
def test_subsets_gives_the_same_bytes_on_any_number_of_threads(modsel, random, family, width, twin):
    x = random.normal(size=(width, 80))
    if twin:
        x[-1] = x[0] + x[1]
    y = random.poisson(np.exp(1 + 0.4 * x[:6].sum(axis=0)))
    data = modsel.table(y=y, **{f"x{j}": column for j, column in enumerate(x)})
    job = ["rank", data, "subsets(y ~ .)", "--family", family, "--format", "json", "--threads"]
    assert modsel.run(*job, 1).stdout == modsel.run(*job, 3).stdout


@pytest.mark.parametrize("terms", ["x + g + z", "0 + x + g + z"])
def test_a_factor_of_many_levels(modsel, random, terms):
    # Against NumPy's least squares on the dense design. z is constant within levels.
    level = random.permutation(np.arange(600) % 60)
    x, w = random.normal(size=600), random.uniform(0.5, 2, 600)
    y = 2 * x + np.sin(level) + random.normal(size=600)
    data = modsel.table(y=y, x=x, w=w, z=1e3 + level / 7, g=[f"g{v:02}" for v in level])
    dummies = np.eye(60)[level]
    columns = [x, dummies] if terms[0] == "0" else [np.ones(600), x, dummies[:, 1:]]
    q, r = np.linalg.qr(np.column_stack(columns) * np.sqrt(w)[:, None])
    residuals = np.sqrt(w) * y - q @ (q.T @ (np.sqrt(w) * y))
    model = fit(modsel, data, f"y ~ {terms}", "--weights", "w", "--criteria", "press")
    assert "z was dropped" in warnings(model)["collinear"]
    assert list(values(model).values()) == approx(np.linalg.solve(r, q.T @ (np.sqrt(w) * y)))
    assert model["scores"]["press"] == approx(sum((residuals / (1 - (q**2).sum(axis=1))) ** 2))


def test_a_poisson_factor_of_many_levels_fits_the_means(modsel, random):
    level = np.arange(600) % 60
    y = random.poisson(3 + level / 10) * (level != 7)
    model = fit(modsel, modsel.table(y=y, g=level), "y ~ factor(g)", "--family", "poisson")
    means = np.bincount(level, y) / 10
    assert model["nll"] == approx(-stats.poisson.logpmf(y, means[level]).sum())
    assert "separation" in warnings(model)


def test_backward_steps_among_nearly_collinear_columns(modsel, random):
    x = random.normal(size=(12, 60))
    x[6:] = x[:6] + 10.0 ** -np.arange(1, 7)[:, None] * x[6:]
    y = x[:4].sum(axis=0) + random.normal(size=60)
    data = modsel.table(y=y, **{f"x{j}": column for j, column in enumerate(x)})
    found = modsel.models("rank", data, "stepwise(y ~ ., direction=backward)")

    def rss(kept):
        return np.linalg.lstsq(np.column_stack([np.ones(60), *x[kept]]), y, rcond=None)[1][0]

    kept = list(range(12))
    while len(kept) > 1:
        kept = min(([j for j in kept if j != gone] for gone in kept), key=rss)
        assert " + ".join(f"x{j}" for j in kept) in found


def test_one_parameter_has_one_spelling_in_where(modsel):
    data = modsel.examples / "mtcars.csv"
    done = modsel.run("fit", data, "mpg ~ wt where WT >= 0, wt <= 5", status=1)
    assert "both WT and wt" in done.stderr


def test_only_a_degree_may_be_a_range(modsel, random):
    data = modsel.table(**{"y": random.normal(size=9), '"a, (b"': range(9)})
    assert len(modsel.models("rank", data, "y ~ poly(`a, (b`, 1..2)")) == 2
    modsel.run("rank", data, "y ~ legendre(`a, (b`, 2, 0..1, 10)", status=1)


def test_only_factor_takes_numbers_with_a_few_words(modsel):
    data = modsel.table(y=[1, 3, 5, 7, 9, 11, 4], x=[4, 4, 6, 6, 8, 8, "rotary"])
    assert values(fit(modsel, data, "y ~ . - x + factor(x)")) == approx(
        {"(Intercept)": 2, "x[6]": 4, "x[8]": 8, "x[rotary]": 2}
    )
    for other in "y ~ x", "y ~ .", "y ~ I(x)", "y = a*x", "external('true')":
        assert "'rotary'" in modsel.run("rank", data, "y ~ factor(x)", other, status=1).stderr


def test_removing_an_absent_term_is_only_noted(modsel):
    data = modsel.examples / "mtcars.csv"
    result = modsel.json("fit", data, "mpg ~ wt*hp - wt:qsec + am")
    assert list(values(result["models"][0])) == ["(Intercept)", "wt", "hp", "am", "wt:hp"]
    assert "`- wt:qsec` has no effect" in result["notes"][0]["message"]


def test_a_long_walk_lists_every_size(modsel, random):
    x = random.normal(size=(250, 800))
    data = modsel.table(y=x[0] + random.normal(size=800), **{f"x{j}": c for j, c in enumerate(x)})
    done = modsel.run("rank", data, "stepwise(y ~ .)", "--criteria", "bic", "--format", "csv")
    assert len(done.stdout.splitlines()) == 1 + 251


def test_a_crowded_walk_goes_past_bic_when_a_loss_ranks(modsel, random):
    # On orthogonal columns each gain is known: x0 to x2 pay AIC's price, but not BIC's.
    q = np.linalg.qr(np.column_stack([np.ones(40), random.normal(size=(40, 25))]))[0].T
    y = q[25] + 0.28 * q[1:4].sum(axis=0)
    data = modsel.table(y=y, **{f"x{j}": column for j, column in enumerate(q[1:25])})
    for by, sizes in (("bic", 1), ("cv", 4)):
        assert len(modsel.json("rank", data, "stepwise(y ~ .)", "--by", by)["models"]) == sizes


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_importance_is_the_sum_of_the_weights_shown(modsel, random, family):
    # Twins without collinear columns: a near copy, or fits that all separate the rows.
    a, b, c, d, noise = random.normal(size=(5, 30))
    y = 0.4 * a + noise if family == "gaussian" else 1.0 * (a + b > 0)
    data = modsel.table(y=y, a=a, b=b, c=c, d=a + 1e-7 * d if family == "gaussian" else d)
    whole, few = (
        modsel.json("rank", data, f"subsets(y ~ ., keep={keep})", "--family", family)
        for keep in ("all", 2 if family == "binomial" else 15)
    )
    assert any("same_as" in model for model in whole["models"])
    for term, again in zip(whole["importance"], few["importance"], strict=True):
        holders = [m["weight"] for m in whole["models"] if term["name"] in m["name"]]
        assert term["weight"] == approx(sum(holders))
        assert again["weight"] == approx(sum(holders))


def test_folds_walk_to_every_size_that_is_listed(modsel, random):
    # All 42 rows are enough for a whole walk, and a fold's are not. The last size has no choice.
    x = random.normal(size=(20, 42))
    data = modsel.table(y=x[0] + random.normal(size=42), **{f"x{j}": c for j, c in enumerate(x)})
    models = modsel.json("rank", data, "stepwise(y ~ .)", "y ~ .", "--by", "cv")["models"]
    walked, typed = (model["scores"]["cv"] for model in models if model["df"] == 21)
    assert walked == approx(typed)


def test_a_search_says_when_it_cannot_tell_the_rank(modsel, random):
    a, b, y = random.normal(size=(3, 30))
    data = modsel.table(y=y, a=a, near=a + 4e-12 * b)
    assert "collinear" in warnings(modsel.json("rank", data, "subsets(y ~ ., keep=all)"))


@pytest.mark.parametrize(
    ("link", "log_cdf"), [("logit", stats.logistic.logcdf), ("probit", stats.norm.logcdf)]
)
def test_a_confident_miss_counts_in_full(modsel, random, link, log_cdf):
    x = random.normal(size=3000)
    y = 1.0 * (3 * x + random.logistic(size=3000) > 0)
    x[0], y[0] = -40, 1
    best = optimize.minimize(lambda b: -log_cdf((2 * y - 1) * (b[0] + b[1] * x)).sum(), [0, 1])
    models = ["y ~ x", "y = a + b*x", "ridge(y ~ x, lambda=1e-12)"]
    options = ["--family", "binomial", "--link", link, "--by", "aic"]
    found = modsel.json("rank", modsel.table(x=x, y=y), *models, *options)["models"]
    assert [(model["status"], model["nll"]) for model in found] == [("ok", approx(best.fun))] * 3
