"""discover() on generated laws: its likelihoods, large tables, folds and arguments."""

import os
import pty
import signal
import subprocess

import numpy as np
import pytest

QUICK = "discover(y ~ ., effort=0.1)"


def uniform(seed, count, rows=150, low=1, high=4):
    random = np.random.default_rng(seed)
    return random, {f"x{j + 1}": random.uniform(low, high, rows) for j in range(count)}


def ratio(modsel, rows=150):
    random, x = uniform(1, 3, rows)
    return modsel.table(**x, y=2.7 * x["x1"] / x["x2"] + random.normal(0, 0.05, rows))


def best(modsel, *arguments):
    return modsel.json("rank", *arguments, "--no-recheck")["models"][0]


def assert_is_typed_law(modsel, data, model, law, *options):
    found = best(modsel, data, model, *options)
    typed = best(modsel, data, law, "--by", "mdl", *options)
    assert sorted(found["variables"]) == sorted(typed["variables"])
    assert found["df"] == typed["df"]
    assert found["nll"] == pytest.approx(typed["nll"], abs=1e-4)


def test_a_law_is_found_without_the_idle_column(modsel):
    assert_is_typed_law(modsel, ratio(modsel), QUICK, "y = a*x1/x2")


def test_each_row_can_be_typed_and_keeps_to_the_arguments(modsel):
    data = ratio(modsel)
    rows = modsel.json("rank", data, "discover(y ~ ., ops=[add, mul], size=9, keep=3, effort=0.1)")
    rows = rows["models"]
    sizes = [row["nodes"] for row in rows]
    assert max(sizes) <= 9
    assert all(size not in sizes[:place] for place, size in enumerate(sizes) if place >= 3)
    for row in rows:
        assert set(row["name"]) <= set("ax0123456789+*(). -pi")
        assert best(modsel, data, row["model"])["nll"] == pytest.approx(row["nll"], abs=1e-5)


@pytest.mark.parametrize(("seed", "count"), [(1, 1), (2, 5), (3, 50)])
def test_pure_noise_gives_the_constant(modsel, seed, count):
    random, x = uniform(seed, count)
    assert best(modsel, modsel.table(**x, y=random.normal(7.3, 1, 150)), QUICK)["name"] == "a0"


def test_a_column_that_wins_only_by_the_luck_of_being_one_of_many_is_left_out(modsel):
    random, x = uniform(12, 12, 100, -1, 1)
    noise = random.normal(size=100)
    noise -= noise.mean()
    unit = x["x5"] / np.linalg.norm(x["x5"])
    data = modsel.table(**x, y=1e3 * (noise + (3.1 * noise.std() - noise @ unit) * unit))
    typed = modsel.models("rank", data, "y = a*x5", "y = a", "--by", "mdl")
    assert 0 < typed["y = a"]["scores"]["mdl"] - typed["y = a*x5"]["scores"]["mdl"] < np.log(12)
    assert best(modsel, data, QUICK)["name"] == "a0"


@pytest.mark.parametrize("seed", [1, 2])
def test_relative_errors_add_no_term(modsel, seed):
    random, x = uniform(seed, 3, 200)
    y = 3.3 * x["x1"] ** 2 / x["x2"] ** 2 * random.normal(1, 0.02, 200)
    assert_is_typed_law(modsel, modsel.table(**x, y=y), QUICK, "y = a*x1^2/x2^2")


def test_the_rounding_of_exact_data_adds_no_term(modsel):
    x = uniform(3, 3, 200)[1]
    x["y"] = 2.2371 * x["x1"] * x["x2"] / x["x3"] ** 2
    data = modsel.table(**{name: [f"{value:.9g}" for value in x[name]] for name in x})
    assert_is_typed_law(modsel, data, QUICK, "y = a*x1*x2/x3^2")


def test_variables_that_act_only_in_a_product_survive_the_screen(modsel):
    random, x = uniform(4, 50, 300, -2, 2)
    y = 1.7 * x["x17"] * x["x31"] * x["x44"] + random.normal(0, 0.05, 300)
    assert_is_typed_law(modsel, modsel.table(**x, y=y), QUICK, "y = a*x17*x31*x44")


def test_many_rows_are_sampled_and_the_rows_are_fitted_to_all(modsel):
    data = ratio(modsel, 6000)
    assert_is_typed_law(modsel, data, QUICK, "y = a*x1/x2")


def test_counts_with_an_offset(modsel):
    random, x = uniform(5, 3, 300)
    exposure = random.uniform(0, 3, 300)
    y = random.poisson(np.exp(exposure + 1.37 * x["x1"] / x["x2"]))
    data = modsel.table(**x, exposure=exposure, y=y)
    options = ["--family", "poisson", "--offset", "exposure"]
    assert_is_typed_law(modsel, data, QUICK, "y = a*x1/x2", *options)


def test_overdispersed_counts_are_rechecked(modsel):
    random, x = uniform(11, 2)
    mean = np.exp(1.37 * x["x1"] / x["x2"])
    data = modsel.table(**x, y=random.negative_binomial(3, 3 / (3 + mean)))
    model = "discover(y ~ ., effort=0.05, size=9)"
    text = modsel.run("rank", data, model, "--family", "poisson").stdout
    assert "Rechecked with family=negbin" in text


def test_a_binary_response(modsel):
    random, x = uniform(6, 3, 400, -2, 2)
    y = random.binomial(1, 1 / (1 + np.exp(-2.6 * x["x1"] * x["x3"])))
    found = best(modsel, modsel.table(**x, y=y), QUICK, "--family", "binomial")
    assert sorted(found["variables"]) == ["x1", "x3"]


def test_weights_and_a_transformed_response(modsel):
    random, x = uniform(7, 2)
    w = 10 ** random.uniform(-1, 4, 150)
    y = np.exp(0.83 * x["x1"] / x["x2"] + random.normal(0, w**-0.5))
    data = modsel.table(**x, w=w, y=y)
    model = "discover(log(y) ~ ., effort=0.1)"
    assert_is_typed_law(modsel, data, model, "log(y) = a*x1/x2", "--weights", "w")


def test_a_date_is_counted_from_its_first_day(modsel):
    days = np.arange(100)
    y = 7.3 * np.exp(-0.043 * days) + np.random.default_rng(8).normal(0, 0.02, 100)
    data = modsel.table(day=np.datetime64("2024-01-01") + days, y=y)
    found = best(modsel, data, QUICK)
    assert "day - 19723" in found["name"]
    assert found["rss"] < 1.3 * 100 * 0.02**2


def test_a_factor_is_refused_by_name_and_its_indicator_is_taken(modsel):
    random, x = uniform(9, 1)
    site = random.choice(["north", "south"], 150)
    y = 2.7 * x["x1"] * (site == "north") + random.normal(0, 0.05, 150)
    data = modsel.table(**x, site=site, y=y)
    refusal = modsel.run("rank", data, QUICK, status=1).stderr
    assert "site is a factor" in refusal
    assert 'I(site == "north")' in refusal
    found = best(modsel, data, 'discover(y ~ x1 + I(site == "north"), effort=0.1)')
    assert found["rss"] < 1.3 * 150 * 0.05**2
    assert best(modsel, data, found["model"])["nll"] == pytest.approx(found["nll"])


def test_cv_repeats_the_search_and_threads_change_nothing(modsel):
    random, x = uniform(10, 8, 30)
    data = modsel.table(**x, y=random.normal(size=30))
    model = "discover(y ~ ., effort=0.02, size=9)"
    arguments = ["rank", data, model, "--criteria", "mdl,cv", "--folds", 3]
    result = modsel.json(*arguments, "--threads", 1)
    assert result == modsel.json(*arguments, "--threads", 3)
    scored = [row for row in result["models"] if row["scores"].get("cv") is not None]
    typed = [best(modsel, data, row["model"], "--by", "cv", "--folds", 3) for row in scored]
    # A formula that was chosen on all the rows of pure noise seems to predict them.
    ratios = [a["scores"]["cv"] / b["scores"]["cv"] for a, b in zip(scored, typed, strict=True)]
    assert np.median(ratios) > 1.05


def test_the_verdict_does_not_grade_the_evidence(modsel):
    text = " ".join(modsel.run("rank", ratio(modsel), QUICK).stdout.split())
    assert "tried only some of the formulas" in text
    assert "the evidence is" not in text


def test_progress_is_shown_and_ctrl_c_ranks_what_was_found(modsel):
    terminal, stderr = pty.openpty()
    arguments = ["rank", ratio(modsel), "discover(y ~ ., effort=1000)", "--format", "json"]
    with subprocess.Popen(
        [modsel.path, *arguments, "--threads", "1"],
        cwd=modsel.folder,
        env=os.environ | {"TERM": "xterm"},
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    ) as process:
        os.close(stderr)
        shown = b""
        while b"formulas" not in shown:
            shown += os.read(terminal, 1024)
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    os.close(terminal)
    assert process.returncode == 130
    assert "discover was interrupted" in output
    assert '"selected"' in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("y ~ ., effort=0", "effort"),
        ("y ~ ., size=65", "size"),
        ("y ~ ., ops=[add, wave]", "discover: ops has no operator 'wave'"),
        ("y ~ 1", "needs a variable"),
        ("y ~ x1:x2", "x1:x2 is not one"),
        ("y ~ log(x1 - 2)", "is not finite in row"),
    ],
)
def test_bad_arguments_are_named(modsel, arguments, message):
    assert message in modsel.run("rank", ratio(modsel), f"discover({arguments})", status=1).stderr
