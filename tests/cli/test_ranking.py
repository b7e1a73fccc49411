"""From scores to a choice: weights, sets, twins, the front, and what ranks."""

import math

import numpy as np
import pytest
from pytest import approx


@pytest.fixture
def cars(modsel):
    return modsel.examples / "mtcars.csv"


def names(entries):
    return [entry["name"] for entry in entries]


def test_weights_and_the_set_follow_from_the_deltas(modsel, cars):
    models = modsel.json("rank", cars, "mpg ~ wt", "mpg ~ wt + hp", "mpg ~ wt + qsec", "mpg ~ 1")
    models = models["models"]
    relative = np.exp([-model["delta"] / 2 for model in models])
    assert [model["weight"] for model in models] == approx(relative / relative.sum())
    assert [model["in_set"] for model in models] == [True, True, False, False]
    assert [model["rank"] for model in models] == [1, 2, 3, 4]


def test_the_unit_changes_the_length_but_not_the_weight(modsel, cars):
    run = ("rank", cars, "a: mpg = a/wt", "b: mpg = a + b*wt", "--by", "mdl")
    nats, bits = modsel.models(*run), modsel.models(*run, "--unit", "bits")
    assert bits["a"]["scores"]["mdl"] == approx(nats["a"]["scores"]["mdl"] / math.log(2))
    assert sum(bits["a"]["mdl_parts"].values()) == approx(bits["a"]["scores"]["mdl"])
    assert bits["a"]["weight"] == approx(nats["a"]["weight"])
    assert bits["a"]["scores"]["bic"] == nats["a"]["scores"]["bic"]


def test_a_second_spelling_takes_no_weight_from_a_rival(modsel, cars):
    rivals = ("line: mpg = a + b*wt", "rival: mpg = a + b*sqrt(wt)")
    two = modsel.models("rank", cars, *rivals)
    three = modsel.models("rank", cars, *rivals, "again: mpg = b*(wt - m)")
    assert three["rival"]["weight"] == approx(two["rival"]["weight"])
    assert three["line"]["weight"] + three["again"]["weight"] == approx(two["line"]["weight"])
    assert sum("same_as" in model for model in three.values()) == 1


def test_the_front_holds_what_nothing_beats_on_fit_and_size(modsel, cars):
    models = modsel.models(
        "rank", cars, "mpg ~ 1", "mpg ~ wt", "mpg ~ qsec", "mpg ~ qsec + gear", "mpg ~ wt + hp"
    )
    on_front = {name for name, model in models.items() if model["pareto"]}
    assert on_front == {"mpg ~ 1", "mpg ~ wt", "mpg ~ wt + hp"}


@pytest.mark.parametrize(
    ("arguments", "ranked_by"),
    [
        (["mpg ~ wt"], "bic"),
        (["mpg ~ wt", "--goal", "predict"], "cv"),
        (["mpg ~ wt", "lasso(mpg ~ wt + hp)"], "cv"),
        (["lasso(mpg ~ wt + hp)", "--goal", "infer"], "bic"),
        (["mpg ~ wt", "search(mpg ~ wt, size=3)"], "mdl"),
        (["mpg ~ wt", "--holdout", "60,20,20"], "validation"),
    ],
)
def test_the_ranking_criterion_follows_the_goal(modsel, cars, arguments, ranked_by):
    assert modsel.json("rank", cars, *arguments)["ranked_by"] == ranked_by


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--by", "test"], "never ranks"),
        (["--by", "aikaike"], "not a criterion"),
        (["--by", "validation"], "--holdout"),
        (["--nested", "--folds", "1"], "--folds"),
        (["--family", "poisson", "--sigma", "2"], "gaussian"),
    ],
)
def test_options_that_cannot_work_are_refused(modsel, cars, arguments, cause):
    assert cause in modsel.run("rank", cars, "carb ~ wt", *arguments, status=2).stderr


def test_one_standard_error_takes_the_simplest_close_model(modsel):
    """A faint curvature: real enough to win, and far smaller than the error of cv."""
    x = np.linspace(-1, 1, 200)
    noise = np.random.default_rng(1).standard_normal(200)
    noise -= np.polyval(np.polyfit(x, noise, 2), x)
    data = modsel.table(x=x, y=3 * x + 0.5 * x**2 + noise)
    models = ("flat: y ~ 1", "line: y ~ x", "curve: y ~ poly(x, 2)")
    result = modsel.json(
        "rank", data, *models, "--by", "cv", "--rule", "1se", "--scheme", "interleaved"
    )
    best, second, last = result["models"]
    assert second["delta"] < best["score_se"]["cv"] < last["delta"]
    assert (best["name"], result["selected"]) == ("curve", "line")


@pytest.mark.parametrize("metric", ["mse", "rmse", "mae", "r2"])
def test_an_absurd_loss_is_out_of_the_set_however_uncertain(modsel, metric):
    y = np.arange(20.0)
    misses = np.random.default_rng(1).standard_normal(20)
    data = modsel.table(
        y=y, good=y + misses, close=y + 1.1 * misses[::-1], wild=y + misses + 1e4 * (y == 7)
    )
    given = (f"{name}: given({name})" for name in ("good", "close", "wild"))
    models = modsel.models("rank", data, "-y", "y", *given, "--metric", metric)
    assert {name for name, model in models.items() if model["in_set"]} == {"good", "close"}


@pytest.mark.parametrize("metric", ["mse", "rmse", "r2", "deviance", "logloss"])
def test_the_set_allows_for_the_variation_of_nested_fits(modsel, metric):
    """A slope whose expected t^2 is 1.5 lowers the expected loss, yet one sample in eight has
    |t| < 0.3. Such a sample must not rule the slope out, while t = 8 rules out the constant."""
    rows = 100
    x, noise = np.random.default_rng(1).standard_normal((2, rows))
    noise -= np.polyval(np.polyfit(x, noise, 1), x)
    for t, expected in (0, {"flat", "line"}), (0.3, {"flat", "line"}), (8, {"line"}):
        data = modsel.table(x=x, y=noise + t * x * noise.std() / x.std() / math.sqrt(rows))
        options = "--by", "cv", "--folds", rows, "--metric", metric, "--no-recheck"
        models = modsel.models("rank", data, "flat: y ~ 1", "line: y ~ x", *options)
        assert {name for name, model in models.items() if model["in_set"]} == expected


def test_given_predictions_need_no_folds(modsel):
    data = modsel.table(y=[1, 2, 3, 4], p=[1.5, 2, 2, 4.5], q=[0, 4, 3, 4])
    models = modsel.models("rank", data, "-y", "y", "p: given(p)", "q: given(q)", "--folds", 1)
    assert [models[name]["scores"]["cv"] for name in "pq"] == [1.5 / 4, 5 / 4]


def test_criteria_that_disagree_are_named(modsel):
    curves = ("mm: rate = Vm*conc/(K + conc)", "power: rate = a*conc^b")
    warnings = modsel.json("rank", modsel.examples / "puromycin.csv", *curves)["warnings"]
    assert warnings == [
        {"name": "criteria_disagree", "message": "bic prefers mm; mdl prefers power"}
    ]


def test_a_criterion_that_cannot_score_the_winner_does_not_disagree(modsel, cars):
    arguments = ("rank", cars, "ridge(mpg ~ wt + hp)", "mpg ~ qsec", "--by", "cv", "--verbose")
    text = " ".join(modsel.run(*arguments).stdout.split())
    assert "no mdl" in text
    assert "disagree" not in text
    assert "AIC, AICc and BIC, agree" in text


def test_large_parts_of_a_score_are_not_cut_short(modsel):
    random = np.random.default_rng(1)
    data = modsel.table(g=[f"g{i % 120}" for i in range(9000)], y=random.normal(size=9000))
    scores = modsel.run("fit", data, "y ~ g").stdout.split("Scores")[1].split("Residuals")[0]
    words = scores[scores.index("mdl") :].split()
    parts = [
        float(words[words.index(name) + 1]) for name in ("residual", "structure", "parameters")
    ]
    assert sum(parts) == approx(float(words[1]), abs=0.02)


def test_exact_fits_tie_on_a_loss_too(modsel):
    x = np.arange(1, 21) / 7
    data = modsel.table(x=x, y=3 * x)
    assert (
        modsel.json("rank", data, "y ~ poly(x, 2)", "y ~ x", "y ~ 0 + x", "--by", "cv")["selected"]
        == "y ~ 0 + x"
    )


def test_cp_does_not_take_rounding_for_the_noise(modsel):
    x = np.arange(1.0, 7)
    data = modsel.table(x=x, y=2 * x + 1)
    run = ("rank", data, "y ~ poly(x, 2)", "line: y = a*x + b", "--by", "cp")
    assert modsel.json(*run)["selected"] == "line"


@pytest.mark.parametrize("by", ["cv", "loo"])
def test_a_large_mean_does_not_make_unlike_losses_tie(modsel, by):
    z, noise = np.random.default_rng(1).standard_normal((2, 200))
    data = modsel.table(z=z, y=1.7e9 + 1e-4 * (z + noise))
    assert modsel.json("rank", data, "y ~ 1", "y ~ z", "--by", by)["selected"] == "y ~ z"


def test_a_row_that_no_model_fits_does_not_make_unlike_likelihoods_tie(modsel):
    x, z, noise = np.random.default_rng(1).standard_normal((3, 200))
    y = x + z / 2 + noise
    x[0], z[0], y[0] = 0, 0, 1e6
    data = modsel.table(x=x, z=z, y=y)
    best, other = modsel.json("rank", data, "y ~ 0 + x", "y ~ 0 + x + z", "--sigma", 1)["models"]
    rss = [np.linalg.lstsq(np.transpose(a)[1:], y[1:], rcond=None)[1][0] for a in ([x], [x, z])]
    assert best["name"] == "y ~ 0 + x + z"
    assert other["delta"] == approx(rss[0] - rss[1] - math.log(200), abs=0.01)


@pytest.mark.parametrize("by", ["aic", "bic", "cv", "loo", "gcv"])
def test_spellings_of_one_fit_stand_simplest_first_and_then_as_given(modsel, cars, by):
    longer = "long: mpg = a*(b + wt/3) + 0"
    spellings = ["p: mpg = a + b*wt", "q: mpg ~ wt", "r: mpg = a*(wt - b)", "s: mpg = (a - wt)/b"]
    for given in (spellings, spellings[::-1]):
        rows = modsel.json("rank", cars, longer, *given, "--by", by, "--criteria", "aic,cv")
        assert names(rows["models"]) == [text[0] for text in given] + ["long"]
        assert {row["delta"] for row in rows["models"]} == {0}
        assert not rows["warnings"]


@pytest.mark.parametrize(
    "options",
    [
        ("--by", "cv", "--metric", "mae"),
        ("--by", "cv", "--metric", "rmse"),
        ("--by", "cv", "--metric", "r2"),
        ("--by", "gcv"),
        ("--by", "press"),
    ],
)
def test_a_huge_response_does_not_pass_for_an_exact_fit(modsel, options):
    x = np.arange(30) / 10
    mass = 2e30 * np.exp(x + 0.1 * np.random.default_rng(1).standard_normal(30))
    run = ("rank", modsel.table(x=x, mass=mass), "log(mass) ~ 1", "log(mass) ~ x", *options)
    assert modsel.json(*run)["selected"] == "log(mass) ~ x"


def test_a_typed_model_has_the_prior_of_its_twin_among_subsets(modsel, cars):
    run = ("rank", cars, "typed: mpg ~ wt + qsec", "subsets(mpg ~ wt + hp + qsec + am)")
    rows = modsel.models(*run, "--by", "evidence", "--model-prior", "size")
    assert rows["typed"]["posterior"] == approx(rows["wt + qsec"]["posterior"])


def test_a_winner_that_cannot_predict_leaves_the_nested_error_unavailable(modsel):
    y = np.random.default_rng(1).standard_normal(30)
    data = modsel.table(y=y, fitted=0.9 * y)
    result = modsel.json("rank", data, "y ~ 1", "given(fitted, df=2)", "--nested")
    assert result["selected"] == "given(fitted, df=2)"
    assert "holds fitted values" in result["nested"]["unavailable"]


def test_weights_that_are_not_the_trials_get_a_note(modsel):
    data = modsel.table(y=[0.25, 0.5, 0.75], trials=[4, 8, 4], other=[3, 5, 7])
    run = ("rank", data, "y ~ 1", "--family", "binomial", "--weights")
    assert "quasi-likelihood" in modsel.run(*run, "other").stderr
    assert not modsel.run(*run, "trials").stderr


def test_rows_are_dropped_for_all_with_the_cause(modsel):
    data = modsel.table(
        x=[1, 2, 3, 4, 5, 6], z=[1, "", 2, 5, 3, 3], w=[1, 1, 1, 0, 1, 2], y=[2, 3, 5, 4, 8, 9]
    )
    done = modsel.run("rank", data, "y ~ x", "y ~ z", "--weights", "w")
    assert "dropped 2 of 6 rows, for every model: 1 with no z, 1 with no weight in w" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["y ~ x", "x ~ y"], "share one response"),
        (["m: y ~ x", "m: y ~ 1"], "two models are named 'm'"),
        (["y ~ x", "--family", "binomial"], "column y is 2 in row 2"),
        (["y ~ 1", "--weights", "x"], "column x is -1 in row 3"),
        (["y ~ 1", "--sigma", "x"], "column x is -1 in row 3"),
    ],
)
def test_a_fault_in_the_run_names_its_place(modsel, arguments, cause):
    data = modsel.table(x=[1, 2, -1, 4], y=[1, 2, 0, 1])
    assert cause in modsel.run("rank", data, *arguments, status=1).stderr


def test_a_long_file_ranks_as_a_short_one_does(modsel, cars):
    """Past 2,000 lines, results are packed and kept out of memory."""
    lines = ["a + b*wt", "a*wt^b", "a + (", "a*log(-wt)", "ridge(mpg ~ wt + hp, lambda=1)"]
    padding = [f"a + {i}*hp" for i in range(2000)]
    results = []
    for text in (lines, lines + padding):
        (modsel.folder / "m.txt").write_text("\n".join(text))
        results.append(modsel.models("rank", cars, "-y", "mpg", "--models", "m.txt", "--by", "bic"))
    short, long = results
    assert len(long) == 2005
    for name, model in short.items():
        for field in model.keys() - {"rank", "weight", "pareto"}:
            assert long[name][field] == model[field]


def test_the_nested_error_is_that_of_choosing_in_each_fold(modsel):
    random = np.random.default_rng(3)
    x, z = random.standard_normal((2, 24))
    y = 0.5 * x + 0.5 * z + random.standard_normal(24)
    errors, wins = [], {"x": 0, "z": 0}
    for fold in range(6):
        held = np.arange(24) % 6 == fold
        lines = {
            name: (np.polyfit(v[~held], y[~held], 1, full=True), v)
            for name, v in {"x": x, "z": z}.items()
        }
        name = min(lines, key=lambda name: lines[name][0][1][0])
        wins[name] += 1
        errors += list(y[held] - np.polyval(lines[name][0][0], lines[name][1][held]))
    options = ("--nested", "--folds", 6, "--scheme", "interleaved")
    nested = modsel.json("rank", modsel.table(x=x, z=z, y=y), "x: y ~ x", "z: y ~ z", *options)[
        "nested"
    ]
    assert nested["score"] == approx(np.mean(np.square(errors)))
    assert {c["name"]: c["count"] for c in nested["chosen"]} == {n: w for n, w in wins.items() if w}


def test_the_line_up_for_one_predictor_finds_the_curve(modsel):
    random = np.random.default_rng(1)
    year = np.arange(1950, 2010)
    size = 80 / (1 + np.exp(-0.2 * (year - 1980))) + random.standard_normal(60)
    data = modsel.table(**{"a": year, "the size": size})
    result = modsel.json("rank", data, "-y", "the size")
    assert (result["selected"], result["ranked_by"]) == ("logistic", "cv")
    assert {"null", "linear", "cubic", "exponential"} <= set(names(result["models"]))


def test_the_line_up_for_many_predictors_can_be_typed_back(modsel, cars):
    done = modsel.run("rank", cars, "-y", "mpg", "--format", "csv", "--verbose")
    assert "column car looks like an identifier" in done.stderr
    typed = [line.strip(" '") for line in done.stderr.splitlines() if line.strip().startswith("'")]
    assert {"subsets(mpg ~ ., keep=1)", "ridge: ridge(mpg ~ .)", "lasso: lasso(mpg ~ .)"} <= set(
        typed
    )
    assert modsel.run("rank", cars, *typed, "--format", "csv").stdout == done.stdout


def test_the_line_up_leaves_out_what_cannot_predict_and_finds_a_power_law(modsel):
    random = np.random.default_rng(1)
    girth, height = random.uniform(1, 3, (2, 60))
    data = modsel.table(
        tree_id=np.arange(60),
        plot=[f"plot-01-{1 + i // 2:02}" for i in range(60)],
        age=["" if i % 4 else i for i in range(60)],
        girth=girth,
        height=height,
        volume=girth**2.5 * height + 0.1 * random.standard_normal(60),
    )
    done = modsel.run("rank", data, "-y", "volume", "--format", "csv", "--verbose")
    typed = [line.strip(" '") for line in done.stderr.splitlines() if line.strip().startswith("'")]
    assert "full: volume ~ . - tree_id - plot - age" in typed
    assert "power: volume = a*girth^b*height^c" in typed
    assert "dropped" not in done.stderr
    result = modsel.json("rank", data, "-y", "volume")
    assert result["selected"] in {"power", "a0*height*girth^2.5"}
    # Only the line-up prefers a readable model among equals, so the order may differ.
    again = modsel.models("rank", data, *typed)
    for model in result["models"][:5]:
        assert again[model["name"]]["scores"] == model["scores"]


def test_the_line_up_keeps_two_codes_that_are_named_like_an_identifier(modsel):
    x, noise = np.random.default_rng(1).standard_normal((2, 40))
    arm = 1 + np.arange(40) % 2
    data = modsel.table(x=x, arm_id=arm, y=5 * arm + noise)
    assert "left out" not in modsel.run("rank", data, "-y", "y").stderr


def test_a_model_that_two_searches_find_has_two_names(modsel, cars):
    searches = ("subsets(mpg ~ wt + hp)", "stepwise(mpg ~ wt + hp)")
    rows = modsel.json("rank", cars, "wt: mpg ~ log(wt)", *searches)["models"]
    texts = {row["name"]: row["model"] for row in rows}
    assert len(texts) == len(rows)
    assert texts["wt"] == "mpg ~ log(wt)"
    assert texts["wt (2)"] == texts["wt (3)"] == "mpg ~ wt"


@pytest.mark.parametrize(
    "option",
    [["--checkpoint", "c.txt"], ["--dialect", "pysr"], ["--folds", 5], ["--metric", "mae"]],
)
def test_an_option_with_nothing_to_act_on_gets_a_note(modsel, cars, option):
    assert f"{option[0]} " in modsel.run("rank", cars, "mpg ~ wt", *option).stderr


def test_a_forward_walk_has_one_model_of_each_size_so_equal_priors(modsel, cars):
    run = ("rank", cars, "stepwise(mpg ~ wt + hp + qsec, direction=forward)", "--by", "evidence")
    uniform, by_size = modsel.models(*run), modsel.models(*run, "--model-prior", "size")
    for name, model in uniform.items():
        assert by_size[name]["posterior"] == approx(model["posterior"])
