"""The kernel's low-rank form, its binomial family and its tuning, against NumPy."""

import json

import numpy as np
import pytest


def sample(rows, seed=1):
    """Two columns that matter, and two that do not."""
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, (rows, 4))
    signal = 2 * np.sin(2 * x[:, 0]) + x[:, 1] ** 2 - 1
    flags = random.binomial(1, 1 / (1 + np.exp(-signal))) * 1.0
    return x, signal + 0.3 * random.standard_normal(rows), flags


def fit(modsel, x, y, model, *options, by="aic", **extra):
    table = modsel.table(**dict(zip("abcd", x.T, strict=True)), y=y, **extra)
    arguments = [table, model, "--by", by, "--criteria", by, "--no-recheck", *options]
    return modsel.json("rank", *arguments)["models"][0]


def rbf(u, v, gamma):
    return np.exp(-gamma * ((u[:, None] - v) ** 2).sum(axis=2))


def saved_design(modsel, x):
    """The saved coefficients, their columns at the rows, and the matrix of their penalty."""
    saved = json.loads((modsel.folder / "model.json").read_text())["predictor"]
    kernel = saved["kernel"]
    u = (x - kernel["centres"]) / kernel["scales"]
    points = np.array(kernel["points"])
    assert rbf(points, u, 1).max(axis=1) == pytest.approx(1), "landmarks are training rows"
    design = np.c_[np.ones(len(x)), rbf(u, points, kernel["gamma"])]
    penalty = np.pad(rbf(points, points, kernel["gamma"]), (1, 0))
    return np.r_[kernel["intercept"], saved["values"]], design, penalty


def test_a_low_rank_fit_is_the_best_in_the_span_of_its_landmarks(modsel):
    x, y, _ = sample(300)
    w = np.arange(300) % 3 + 1.0
    model = "kernel(y ~ a + b + c + d, lambda=0.001, gamma=0.3, rank=40)"
    found = fit(modsel, x, y, model, "--weights", "w", "--save", "model.json", by="press", w=w)
    values, design, penalty = saved_design(modsel, x)
    assert len(values) == 1 + 40 == 1 + found["tuning"]["landmarks"]
    hat = design @ np.linalg.solve(design.T * w @ design + 0.001 * w.sum() * penalty, design.T * w)
    assert design @ values == pytest.approx(hat @ y, abs=1e-8)
    press = w @ ((y - hat @ y) / (1 - np.diag(hat))) ** 2
    assert (found["df"], found["scores"]["press"]) == pytest.approx((np.trace(hat), press))


@pytest.mark.parametrize("compress", [False, True])
def test_a_saved_matern_kernel_predicts_as_its_closed_form(modsel, compress):
    x, y, _ = sample(100)
    x, new, y = np.exp(x[:80]), np.exp(2 * x[80:]), y[:80]
    model = f"kernel(y ~ ., lambda=0.001, gamma=0.1, shape=matern, compress={compress})"
    found = fit(modsel, x, y, model, "--save", "model.json")
    table = modsel.table(**dict(zip("abcd", new.T, strict=True)))
    predictions = modsel.json("predict", "model.json", table)["predictions"]
    u = np.r_[x, new] - np.median(x, axis=0)
    if compress:
        u = np.arcsinh(u / np.abs(u[:80]).mean(axis=0))
    u /= u[:80].std(axis=0)
    r = np.sqrt(0.6 * ((u[:, None] - u[:80]) ** 2).sum(axis=2))
    design = np.c_[np.ones(100), (1 + r) * np.exp(-r)]
    system = np.r_[[np.r_[0, np.ones(80)]], design[:80] + 0.08 * np.eye(80, 81, 1)]
    expected = design @ np.linalg.solve(system, np.r_[0, y])
    assert predictions == pytest.approx(expected[80:], abs=1e-8)
    assert found["rss"] == pytest.approx(((y - expected[:80]) ** 2).sum())


@pytest.mark.parametrize("shape", ["gaussian", "matern"])
def test_tuning_compresses_long_tails_in_any_units(modsel, shape):
    x, y, _ = sample(300)
    x, model = np.sinh(3 * x), f"kernel(y ~ ., shape={shape})"
    found = fit(modsel, x, y, model, "--folds", 3, by="cv")
    plain = fit(
        modsel, x, y, f"kernel(y ~ ., shape={shape}, compress=false)", "--folds", 3, by="cv"
    )
    assert "compress" in found["tuning"] and "compress" not in plain["tuning"]
    assert found["scores"]["cv"] < 0.9 * plain["scores"]["cv"]
    rescaled = fit(modsel, x * [1e6, -1e-6, -3, 1] + [0, 0, 7, 1e4], y, model)
    assert rescaled["rss"] == pytest.approx(found["rss"], rel=1e-6)


def test_the_names_of_levels_do_not_change_a_tuned_fit(modsel):
    x, y, _ = sample(100)
    level = np.arange(100) % 4
    first, second = (
        fit(modsel, x, y + level**2 * x[:, 1], "kernel(y ~ .)", site=[names[k] for k in level])
        for names in ("pqrs", "rspq")
    )
    assert first["rss"] == pytest.approx(second["rss"], rel=1e-6)


def test_repeated_rows_give_one_landmark(modsel):
    x, y, _ = sample(200)
    x = x[np.arange(200) % 6]
    low, exact = (fit(modsel, x, y, f"kernel(y ~ ., lambda=0.01, rank={r})") for r in (80, 200))
    assert low["tuning"]["landmarks"] == 6
    assert (low["df"], low["rss"]) == pytest.approx((exact["df"], exact["rss"]))


@pytest.mark.parametrize("rank", [30, 500])
def test_a_binomial_fit_is_stationary(modsel, rank):
    x, _, y = sample(120)
    offset = np.linspace(-1, 1, 120)
    model = f"kernel(y ~ a + b + c + d, lambda=0.002, gamma=0.5, rank={rank})"
    options = ["--family", "binomial", "--offset", "o", "--save", "model.json"]
    found = fit(modsel, x, y, model, *options, o=offset)
    values, design, penalty = saved_design(modsel, x)
    mean = 1 / (1 + np.exp(-design @ values - offset))
    assert design.T @ (y - mean) / 120 == pytest.approx(0.002 * penalty @ values, abs=1e-8)
    information = design.T * (mean * (1 - mean)) @ design / 120
    df = np.trace(np.linalg.solve(information + 0.002 * penalty, information))
    assert found["df"] == pytest.approx(df, rel=1e-6)


def test_approximate_leave_one_out_is_close_to_refitting(modsel):
    x, _, y = sample(150)
    tuning = fit(modsel, x, y, "kernel(y ~ .)", "--family", "binomial")["tuning"]
    point = next(point for point in tuning["path"] if point["lambda"] == tuning["lambda"])
    model = f"kernel(y ~ ., {settings_of(tuning)})"
    refitted = fit(modsel, x, y, model, "--family", "binomial", by="loo")
    assert point["score"] == pytest.approx(refitted["scores"]["loo"], rel=0.03)


def test_a_binomial_path_goes_on_past_components_that_are_noise(modsel):
    x = sample(300)[0]
    found = fit(modsel, x, 1.0 * (x[:, 0] * x[:, 1] > 0), "kernel(y ~ .)", "--family", "binomial")
    assert min(point["score"] for point in found["tuning"]["path"]) < 0.4


def settings_of(tuning):
    relevances = [tuning[f"relevance({name})"] for name in "abcd"]
    numbers = f"lambda={tuning['lambda']}, gamma={tuning['gamma']}, relevance={relevances}"
    return f"{numbers}, compress={'compress' in tuning}"


def test_tuning_finds_the_terms_that_matter_in_any_units(modsel):
    x, y, _ = sample(600)
    found = fit(modsel, x, y, "kernel(y ~ .)")
    a, b, c, d = (found["tuning"][f"relevance({name})"] for name in "abcd")
    assert min(a, b) > 3 * max(c, d)
    assert found["rss"] / (600 - found["df"]) == pytest.approx(0.3**2, rel=0.2)
    rescaled = fit(modsel, x * [1e6, 1e-6, -3, 1] + [0, 0, 7, 1e4], 1000 * y, "kernel(y ~ .)")
    assert rescaled["rss"] == pytest.approx(1e6 * found["rss"], rel=1e-6)
    again = fit(modsel, x, y, f"kernel(y ~ ., {settings_of(found['tuning'])})")
    assert again["rss"] == pytest.approx(found["rss"], rel=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_noise_is_not_predicted_and_threads_change_nothing(modsel, family):
    x, y = sample(200)[0], sample(200, seed=2)[2]
    one, two = (
        fit(modsel, x, y, "kernel(y ~ ., rank=60)", "--family", family, "--threads", n, by="cv")
        for n in (1, 2)
    )
    assert one == two
    constant = fit(modsel, x, y, "y ~ 1", "--family", family, by="cv")
    assert one["scores"]["cv"] == pytest.approx(constant["scores"]["cv"], rel=0.08)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("rank=0", "rank"),
        ("shape=round", "gaussian or matern"),
        ("relevance=[1, 2]", "each of the 4 terms"),
        ("relevance=[1, 1, 1, 0]", "above 0"),
    ],
)
def test_bad_arguments_are_named(modsel, argument, cause):
    x, y, _ = sample(20)
    table = modsel.table(**dict(zip("abcd", x.T, strict=True)), y=y)
    assert cause in modsel.run("fit", table, f"kernel(y ~ ., {argument})", status=1).stderr
