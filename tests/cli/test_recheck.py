"""The recheck: what follows it, what stays as typed, and how often it is right."""

import numpy as np
import pytest
from pytest import approx
from scipy import signal, special

POISSON = ("--family", "poisson")
CUBIC = ("flat: y ~ 1", "cubic: y ~ poly(t, 3)")
NOISE = ("flat: y ~ 1", "noise: y ~ .")


def noise_columns(values):
    return {f"x{j}": column for j, column in enumerate(values)}


def counts(modsel, random, overdispersed=True):
    means = random.gamma(1.5, 8 / 1.5, 100) if overdispersed else np.full(100, 8)
    return modsel.table(y=random.poisson(means), **noise_columns(random.normal(size=(5, 100))))


def series(modsel, random, correlation=0.8):
    y = signal.lfilter([1], [1, -correlation], random.normal(size=200))[50:]
    return modsel.table(t=np.arange(150), y=y)


def clusters(modsel, random, spread=1.0):
    g = np.repeat(np.arange(20), 8)
    y = spread * random.normal(size=20)[g] + random.normal(size=160)
    return modsel.table(g=g, y=y, **noise_columns(random.normal(size=(5, 20))[:, g]))


def by_name(models, key):
    return {model["name"]: model.get(key) for model in models}


def text(modsel, *args):
    return " ".join(modsel.run(*args).stdout.split())


@pytest.mark.parametrize(
    ("make", "models", "options", "clause"),
    [
        (counts, ["subsets(y ~ .)"], POISSON, "family=negbin"),
        (series, CUBIC, (), "ar=1"),
        (clusters, NOISE, ("--group", "g", "--by", "bic"), "random=g"),
        (counts, NOISE, ("--sigma", "2"), "sigma=sqrt(2^2 + scatter^2)"),
    ],
)
def test_the_recheck_is_the_run_with_the_clause_typed(modsel, make, models, options, clause):
    data = make(modsel, np.random.default_rng(1))
    options = (*options, "--nested")
    found = modsel.json("rank", data, *models, *options, "--save", "found.json")
    typed = modsel.json("rank", data, *models, *options, "--no-recheck")
    remedied = [f"{model} with {clause}" for model in models]
    wanted = modsel.json("rank", data, *remedied, *options, "--save", "wanted.json")
    assert "recheck" not in typed and "recheck" not in wanted
    assert (found["recheck"]["with"], found["recheck"]["models"]) == (clause, wanted["models"])
    for key in "selected", "importance", "nested":
        assert found.get(key) == wanted.get(key)
    for key in "scores", "rank", "weight", "parameters":
        assert by_name(found["models"], key) == by_name(typed["models"], key)
    in_set = by_name(wanted["models"], "in_set")
    assert all(model["in_set"] == in_set.get(model["name"], False) for model in found["models"])
    before = typed["models"][0]["scores"]["bic"]
    after = by_name(wanted["models"], "scores")[typed["selected"]]["bic"]
    assert found["recheck"]["gain"] == approx(before - after)
    assert modsel.json("predict", "found.json", data) == modsel.json("predict", "wanted.json", data)


def test_the_table_and_the_report_put_the_recheck_first(modsel):
    data = series(modsel, np.random.default_rng(3))
    table = text(modsel, "rank", data, *CUBIC, "--report", "report.html", "--verbose")
    for page in table, (modsel.folder / "report.html").read_text():
        assert "As typed, cubic wins, but successive residuals are correlated" in page
        assert page.index("With ar=1, flat is best by BIC") < page.index("ranked again with ar=1")
        assert page.index("Rechecked with ar=1") < page.index("As typed, before the recheck")
    unchecked = text(modsel, "rank", data, *CUBIC, "--no-recheck")
    assert "Try `with ar=1`" in unchecked
    assert "evidence is" not in unchecked and "of the weight" not in unchecked


def test_random_folds_give_way_to_forward_ones(modsel):
    data = series(modsel, np.random.default_rng(1))
    args = "rank", data, *CUBIC, "lasso(y ~ poly(t, 3))"
    found, wanted = (
        modsel.json(*args, "--nested"),
        modsel.json(*args, "--nested", "--scheme", "forward"),
    )
    assert found["recheck"]["with"] == "--scheme forward"
    assert found["recheck"]["models"] == wanted["models"]
    assert found["nested"] == wanted["nested"]


def test_a_candidate_that_cannot_take_the_noise_is_named(modsel):
    data = series(modsel, np.random.default_rng(1))
    args = "rank", data, *CUBIC, "shrunk: lasso(y ~ t)", "--by", "bic"
    models = modsel.json(*args)["recheck"]["models"]
    assert by_name(models, "rank")["shrunk"] is None
    assert "ar=1" in by_name(models, "message")["shrunk"]
    assert "That leaves out shrunk" in text(modsel, *args)


def test_the_members_of_a_formula_search_are_ranked_again(modsel):
    data = series(modsel, np.random.default_rng(1))
    best = modsel.json("rank", data, "search(y ~ t, size=4)")["recheck"]["models"][0]
    again = modsel.json("fit", data, best["model"])["models"][0]
    assert "with ar=1" in best["model"]
    assert best["nll"] == approx(again["nll"])


def test_a_long_file_of_models_is_ranked_again(modsel):
    data = series(modsel, np.random.default_rng(1))
    lines = [f"m{j}: y = a + b*t^{1 + j / 1000}" for j in range(2001)]
    (modsel.folder / "models.txt").write_text("\n".join([*lines, "flat: y = a"]))
    found = modsel.json("rank", data, "--models", "models.txt", "--top", "3")
    assert found["selected"] == "flat"
    assert by_name(found["models"], "in_set")["flat"]
    assert all("ar1" in by_name(model["noise"], "value") for model in found["recheck"]["models"])


def test_a_second_fault_is_reported(modsel):
    random = np.random.default_rng(2)
    level = signal.lfilter([1], [1, -0.9], random.normal(0, 0.4, 200))
    data = modsel.table(t=np.arange(200), y=random.poisson(np.exp(2 + level)))
    recheck = modsel.json("rank", data, *CUBIC, *POISSON)["recheck"]
    assert (recheck["with"], by_name(recheck["checks"], "passed")) == (
        "family=negbin",
        {"serial": False},
    )
    verdict = text(modsel, "rank", data, *CUBIC, *POISSON)
    assert "A check still fails: successive residuals" in verdict and "evidence is" not in verdict


def test_nothing_fits_and_an_overdispersed_binomial_has_no_verdict(modsel):
    random = np.random.default_rng(3)
    x, y = random.normal(size=60), random.binomial(30, random.beta(2, 2, 60)) / 30
    args = "rank", modsel.table(x=x, y=y, n=[30] * 60), "y ~ x", "y ~ 1"
    assert "No candidate fits" in text(modsel, *args, "--sigma", "0.05")
    assert "No candidate fits" in text(modsel, *args, "--sigma", "0.05", "--no-recheck")
    verdict = text(modsel, *args, "--family", "binomial", "--weights", "n")
    assert "The verdict is withheld" in verdict and "is best" not in verdict
    assert "Try `--by cv`" in verdict
    verdict = text(modsel, *args, "--family", "binomial", "--weights", "n", "--by", "cv")
    assert "is best" in verdict and "95% confidence set" in verdict and "mislead" not in verdict


def test_a_missed_bend_is_named_as_a_cause_of_correlated_residuals(modsel):
    x = np.linspace(-1, 1, 60)
    data = modsel.table(x=x, y=x**2 + np.random.default_rng(8).normal(0, 0.05, 60))
    assert "misses a bend" in text(modsel, "fit", data, "y ~ x")
    assert "misses a bend" not in text(modsel, "fit", data, "y ~ poly(x, 2)")


def test_a_smaller_model_shows_the_gain_that_the_winner_has_absorbed(modsel):
    y = signal.lfilter([1], [1, -0.8], np.random.default_rng(14).normal(size=90))[50:]
    data = modsel.table(t=np.arange(40), y=y)
    found = modsel.json("rank", data, *CUBIC)
    before = by_name(found["models"], "scores")["cubic"]["bic"]
    after = by_name(found["recheck"]["models"], "scores")
    assert (found["models"][0]["name"], found["selected"]) == ("cubic", "flat")
    assert before - after["cubic"]["bic"] < 10
    assert found["recheck"]["gain"] == approx(before - after["flat"]["bic"])


def test_columns_that_identify_the_groups_get_no_strength_of_evidence(modsel):
    random, g = np.random.default_rng(4), np.repeat(np.arange(6), 20)
    y = 3 * random.normal(size=6)[g] + random.normal(size=120)
    data = modsel.table(g=g, y=y, **noise_columns(random.normal(size=(5, 6))[:, g]))
    verdict = text(modsel, "rank", data, *NOISE, "--group", "g", "--by", "bic")
    assert "A check is inconclusive" in verdict and "evidence is" not in verdict


def test_a_narrow_pass_gives_no_strength_of_evidence_where_bic_prefers_other_noise(modsel):
    random, borderline, graded = np.random.default_rng(5), 0, 0
    for _ in range(20):
        y = signal.lfilter([1], [1, -0.7], random.normal(size=80))[50:]
        data = modsel.table(t=np.arange(30), y=y)
        found = modsel.json("rank", data, *CUBIC)
        p = by_name(found["checks"], "p")["serial"]
        if not all(check["passed"] for check in found["checks"]):
            continue
        remedied = modsel.json("rank", data, *(f"{model} with ar=1" for model in CUBIC))
        gain = found["models"][0]["scores"]["bic"] - remedied["models"][0]["scores"]["bic"]
        verdict = text(modsel, "rank", data, *CUBIC)
        first, second = remedied["models"]
        lead = second["scores"]["bic"] - first["scores"]["bic"]
        is_safe = first["name"] == found["selected"] and lead > 10
        expected = p < 0.05 and gain > 0 and not is_safe
        assert ("A check is borderline" in verdict) == ("Try `with ar=1`" in verdict) == expected
        assert ("the evidence is" in verdict) != expected
        borderline += expected
        steep = modsel.table(t=np.arange(30), y=y + np.arange(30) ** 2)
        assert "very strong" in text(modsel, "rank", steep, *CUBIC) or found["selected"] == "flat"
        graded += not expected
    assert borderline > 0 and graded > 0


def test_the_verdict_suggests_only_what_the_winner_can_take(modsel):
    random, g = np.random.default_rng(6), np.repeat(np.arange(40), 10)
    x, effect = random.uniform(0, 2, 400), random.normal(size=40)[g]
    y = np.exp(x + 0.6 * effect + 0.4 * random.normal(size=400))
    data = modsel.table(g=g, x=x, y=y, n=random.poisson(y), rounded=np.floor(y))
    models, grouped = ("y ~ x", "y ~ 1"), ("--group", "g", "--by", "bic")
    verdict = text(modsel, "rank", data, *models)
    assert verdict.count("`with family=gamma`") == 1 and "set may be too small" in verdict
    assert "`with family=negbin`" in text(modsel, "fit", data, "rounded ~ x")
    verdict = text(modsel, "rank", data, *models, *grouped)
    assert "again with random=g" in verdict and "Try a log on the left side." in verdict
    verdict = text(modsel, "rank", data, "n ~ x", "n ~ 1", *POISSON, *grouped)
    assert "Try `--by cv`." in verdict


def test_the_share_explained_compares_deviances_at_one_theta(modsel):
    random, x = np.random.default_rng(7), np.arange(200) % 2
    y = random.poisson(random.gamma(2, 2 + 4 * x))
    model = modsel.json("fit", modsel.table(x=x, y=y), "y ~ x with family=negbin")["models"][0]
    theta = model["noise"][0]["value"]

    def deviance(mean):
        return np.sum(
            special.xlogy(y, y / mean) - (y + theta) * np.log((y + theta) / (mean + theta))
        )

    means = np.array([y[x == 0].mean(), y[x == 1].mean()])[x]
    shown = text(modsel, "fit", modsel.table(x=x, y=y), "y ~ x with family=negbin")
    share = float(shown.split("share explained ")[1].split(",")[0])
    assert share == approx(1 - deviance(means) / deviance(y.mean()), abs=1e-4)


SIMULATIONS = {
    "overdispersion": (counts, False, (*NOISE, *POISSON)),
    "autocorrelation": (series, 0, CUBIC),
    "groups by cv": (clusters, 0, (*NOISE, "--group", "g")),
    "groups by bic": (clusters, 0, (*NOISE, "--group", "g", "--by", "bic")),
}


@pytest.mark.parametrize("name", SIMULATIONS)
@pytest.mark.repetitive
def test_the_true_constant_is_in_the_set_under_wrong_noise(modsel, name):
    make, _, args = SIMULATIONS[name]
    random = np.random.default_rng(10)
    runs = (modsel.json("rank", make(modsel, random), *args) for _ in range(100))
    covered = sum(by_name(run["models"], "in_set")["flat"] for run in runs)
    print(f"{name}: in the set in {covered} of 100")
    assert covered >= 90


@pytest.mark.parametrize("name", ["overdispersion", "autocorrelation", "groups by bic"])
@pytest.mark.repetitive
def test_right_noise_is_seldom_rechecked(modsel, name):
    make, absent, args = SIMULATIONS[name]
    random = np.random.default_rng(11)
    runs = (modsel.json("rank", make(modsel, random, absent), *args) for _ in range(100))
    rechecked = sum("recheck" in run for run in runs)
    print(f"{name}: rechecked in {rechecked} of 100")
    assert rechecked <= 1


@pytest.mark.repetitive
def test_the_set_keeps_the_truth_in_a_short_autocorrelated_series(modsel):
    random, kept = np.random.default_rng(11), 0
    for _ in range(100):
        y = signal.lfilter([1], [1, -0.8], random.normal(size=80))[50:]
        found = modsel.json("rank", modsel.table(t=np.arange(30), y=y), *CUBIC)
        kept += by_name(found["models"], "in_set")["flat"]
    assert kept >= 80
