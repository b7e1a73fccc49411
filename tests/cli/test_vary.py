"""`vary`: which parameters differ between groups. Reference values are from R's nls, glm, anova."""

import numpy as np
import pytest
from pytest import approx

VARY = "vary(rate = Vm*conc/(K + conc), by=state)"
TYPED = {
    "shared": "rate = Vm*conc/(K + conc)",
    "Vm": "rate = Vm[state]*conc/(K + conc)",
    "K": "rate = Vm*conc/(K[state] + conc)",
    "Vm + K": "rate = Vm[state]*conc/(K[state] + conc)",
}


@pytest.fixture
def data(modsel):
    return modsel.examples / "puromycin_states.csv"


def test_members_and_f_tests_agree_with_r(modsel, data):
    result = modsel.json("rank", data, VARY, "--no-recheck")
    models = {model["name"]: model for model in result["models"]}
    assert {name: model["model"] for name, model in models.items()} == TYPED
    assert result["selected"] == "Vm"
    for name, bic in {"shared": 207.0867576, "Vm": 183.1332501, "Vm + K": 184.2775870}.items():
        assert models[name]["scores"]["bic"] == approx(bic)
    assert "against_shared" not in models["shared"]
    assert models["Vm + K"]["differing"] == ["Vm", "K"]
    assert models["Vm"]["against_shared"] == approx(
        {"test": "F", "statistic": 44.94332437, "df": 1, "residual_df": 20, "p": 1.593945101e-6}
    )
    assert models["Vm + K"]["against_shared"]["p"] == approx(6.074747981e-6, rel=1e-6)
    assert {item["name"]: item["weight"] for item in result["importance"]} == approx(
        {name: models[name]["weight"] + models["Vm + K"]["weight"] for name in ("Vm", "K")}
    )


def test_fit_says_it_in_words(modsel, data):
    text = " ".join(modsel.run("fit", data, VARY, "--no-recheck").stdout.split())
    assert "RSS 2240.89 on 20 residual degrees of freedom" in text
    assert "F(1, 20) = 44.94, p = 1.6e-" in text
    assert "Vm differs between the levels of state, while K is shared" in text
    assert "leave open whether K differs" in text


def test_a_known_sigma_gives_chi_squared(modsel, data):
    args = ("fit", data, VARY, "--sigma", 10, "--no-recheck")
    assert "Chi-squared 22.4089 on 20 residual" in modsel.run(*args).stdout
    test = modsel.models(*args)["Vm"]["against_shared"]
    assert (test["test"], test["statistic"]) == ("likelihood-ratio", approx(50.3565554))


def test_counts_get_the_likelihood_ratio_test(modsel):
    model = "vary(breaks = a, by=tension) with family=poisson"
    models = modsel.models("rank", modsel.examples / "warpbreaks.csv", model, "--no-recheck")
    test = models["a"]["against_shared"]
    assert (test["test"], test["df"]) == ("likelihood-ratio", 2)
    assert [test["statistic"], test["p"]] == approx([70.94157051, 3.937619031e-16], rel=1e-6, abs=0)


@pytest.mark.parametrize("clause", ["", " where K >= 0.07", " with sigma=s*fitted where K > 0"])
def test_members_score_as_their_text_does(modsel, data, clause):
    options = ("--criteria", "bic,mdl,cv", "--folds", 3, "--no-recheck")
    members = modsel.models("rank", data, VARY + clause, *options).values()
    typed = modsel.models("rank", data, *(member["model"] for member in members), *options)
    for member in members:
        assert member["model"].endswith(clause)
        assert member["scores"] == approx(typed[member["model"]]["scores"])


def test_nested_repeats_the_choice_in_each_fold(modsel, data):
    options = ("--nested", "--folds", 4, "--no-recheck")
    typed = modsel.json("rank", data, *TYPED.values(), *options)["nested"]
    assert modsel.json("rank", data, VARY, *options)["nested"]["score"] == approx(typed["score"])


def test_only_limits_the_choice_and_the_winner_is_saved(modsel, data):
    model = VARY.replace("by=state", "by=state, only=[Vm]")
    assert set(modsel.models("rank", data, model, "--save", "m.json")) == {"shared", "Vm"}
    new = modsel.table(conc=[1], state=["untreated"])
    predicted = modsel.run("predict", "m.json", new, "--format", "csv").stdout.split()[1]
    assert any(float(cell) == approx(166.604 / 1.05797, rel=1e-4) for cell in predicted.split(","))


def test_the_recheck_ranks_every_member_again(modsel):
    data, model = modsel.examples / "warpbreaks.csv", "vary(breaks = a, by=tension)"
    rechecked = modsel.json("rank", data, model, "--family", "poisson")["recheck"]["models"]
    stated = modsel.models("rank", data, model + " with family=negbin")
    assert {member["name"]: member["nll"] for member in rechecked} == approx(
        {name: stated[name]["nll"] for name in ("shared", "a")}
    )


def words(run):
    return " ".join(run.stdout.split())


def test_the_grouping_column_is_listed_as_data(modsel, data):
    assert modsel.json("fit", data, TYPED["Vm + K"])["models"][0]["variables"] == ["conc", "state"]


def test_the_verdict_says_when_parameters_can_be_exchanged(modsel):
    x, g = np.tile(np.linspace(0, 10, 30), 2), np.repeat(["u", "v"], 30)
    y = np.exp(-0.1 * x) + np.exp(-np.where(g == "u", 0.7, 2) * x)
    data = modsel.table(x=x, g=g, y=y + np.random.default_rng(1).normal(0, 0.01, 60))
    model = "vary(y = exp(-a*x) + exp(-b*x), by=g)"
    assert "cannot tell a and b apart" in words(modsel.run("rank", data, model))
    bounded = words(modsel.run("rank", data, model + " where 0 < a < 0.3, b > 0.3"))
    assert "b differs between" in bounded and "cannot tell" not in bounded


def test_the_verdict_says_that_groups_differ_when_it_cannot_say_how(modsel):
    """So far from x = 0, a change of slope and a change of intercept look alike."""
    x, g = np.tile(np.linspace(100, 101, 30), 2), np.repeat(["u", "v"], 30)
    y = x + (g == "v") + np.random.default_rng(1).normal(0, 0.1, 60)
    text = words(modsel.run("rank", modsel.table(x=x, g=g, y=y), "vary(y = a + b*x, by=g)"))
    assert "whether a and b differ, but show that at least one does" in text


def test_points_keep_their_groups_under_a_shared_curve(modsel, tmp_path):
    x, g = np.tile(np.linspace(1, 10, 20), 2), np.repeat(["u", "v"], 20)
    data = modsel.table(x=x, g=g, y=2 * x + np.random.default_rng(1).normal(size=40))
    result = modsel.json("rank", data, "vary(y = b*x, by=g)", "--plots", tmp_path / "plots")
    assert result["selected"] == "shared"
    figure = (tmp_path / "plots" / "fit.svg").read_text()
    assert "g = u" in figure and "g = v" in figure


@pytest.mark.parametrize("seed", [9, 15, 16, 56])
def test_no_member_fits_worse_than_one_nested_in_it(modsel, seed):
    """A peak fitted to noise from one start has many optima, and typed models break this rule."""
    rng = np.random.default_rng(seed)
    x, g = rng.uniform(0, 20, 36), np.repeat(list("abc"), 12)
    data = modsel.table(x=x, g=g, y=rng.normal(size=36))
    model = "vary(y = A*exp(-((x - m)/s)^2), by=g) where 0 <= m <= 20, 0.5 <= s <= 10"
    options = ("--starts", 1, "--no-recheck", "--intervals", "wald")
    models = modsel.models("rank", data, model, *options).values()
    for small in models:
        for large in models:
            if set(small["differing"]) < set(large["differing"]):
                assert large["nll"] <= small["nll"] + 1e-5


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("vary(rate = a*conc)", "by=group"),
        ("vary(rate = a*conc, by=stat)", "stat"),
        ("vary(rate = a*conc, by=rate)", "is the response"),
        ("vary(rate ~ conc, by=state)", "takes a formula with ="),
        ("vary(rate = a*conc, by=state, only=[b])", "'b' in only="),
        ("vary(rate = a*conc, by=state, only=[])", "no parameter"),
        ("vary(rate = a*conc where a > 0, by=state)", "`where` comes after"),
        ("vary(rate = a+b+c+d+f+g+h+i+j*conc, by=state)", "the limit is 8"),
    ],
)
def test_mistakes_are_named(modsel, data, model, message):
    assert message in modsel.run("rank", data, model, status=1).stderr
