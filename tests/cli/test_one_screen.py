"""The result of rank fits one screen, and leaves out nothing that changes what to believe."""

import re

import numpy as np
import pytest

MM, POWER = "mm: rate = Vm*conc/(K + conc)", "power: rate = a*conc^b"


def prose(done):
    return " ".join(done.stdout.split())


def table_rows(done):
    return re.findall(r"^ +(?:\d+|-)  (\S.*?)  ", done.stdout, re.M)


@pytest.mark.parametrize(
    "args",
    [
        ("mtcars.csv", "-y", "mpg"),
        ("mtcars.csv", "subsets(mpg ~ .)"),
        ("warpbreaks.csv", "subsets(breaks ~ wool*tension)", "--family", "poisson"),
        ("chickweight.csv", "weight ~ Time*factor(Chick)", "weight ~ Time"),
        ("puromycin_states.csv", "vary(rate = Vm*conc/(K + conc), by=state)"),
        ("spring.csv", "discover(period ~ mass + stiffness, effort=0.1)"),
    ],
    ids=["line-up", "subsets", "recheck", "many estimates", "vary", "discover"],
)
def test_it_fits_with_the_verdict_first(modsel, args):
    done = modsel.run("rank", modsel.examples / args[0], *args[1:])
    lines = done.stdout.splitlines()
    assert max(map(len, lines)) <= 100
    assert len(lines) + sum(-(-len(note) // 100) for note in done.stderr.splitlines()) <= 40
    verdict, winner, table = done.stdout.split("\n\n")[:3]
    assert "best" in verdict
    assert "estimate" in winner
    assert "delta" in table


def test_a_given_duplicate_keeps_its_row_or_is_merged_with_its_weight(modsel):
    args = ("rank", modsel.examples / "puromycin.csv", MM, "twin: rate = conc/(a + b*conc)", POWER)
    done, models = modsel.run(*args), modsel.models(*args)
    assert set(table_rows(done)) == {"mm", "twin", "power"}
    assert "#2 is the same fit as #1." in prose(done)
    short = prose(modsel.run(*args, "--top", "1"))
    assert f" 0.00 {models['mm']['weight'] + models['twin']['weight']:.3f}" in short
    verbose = modsel.run(*args, "--verbose")
    assert {"mm", "twin", "power"} <= set(table_rows(verbose))
    assert "alone in the 95% confidence set, apart from its duplicate." in prose(verbose)


def test_a_named_model_stays_beside_the_search_that_finds_it(modsel):
    search = "search(period ~ mass + stiffness, size=6, ops=[mul, div, sqrt])"
    law = "law: period = c*sqrt(mass/stiffness)"
    assert "law" in table_rows(modsel.run("rank", modsel.examples / "spring.csv", search, law))


def test_the_verdict_spells_a_long_model_that_the_table_omits(modsel):
    search = "discover(period ~ mass + stiffness, effort=0.1)"
    verdict = prose(modsel.run("rank", modsel.examples / "spring.csv", search)).split("Model #")[0]
    assert re.search(r"prefers? '[^']+ \.\.\. [^']+' \(ranked \d+\)", verdict)


def test_each_sigma_says_which_estimate_it_is(modsel):
    data = modsel.examples / "puromycin.csv"
    assert "sigma=9.981 (maximum likelihood)" in prose(modsel.run("rank", data, MM, POWER))
    assert "sigma 10.93 by residual df" in prose(modsel.run("fit", data, MM))


def test_the_noise_column_drops_whole_items(modsel):
    models = ("slopes: log(weight) ~ Time + (1 + Time | Chick)", "independent: log(weight) ~ Time")
    done = modsel.run("rank", modsel.examples / "chickweight.csv", *models)
    assert re.search(r"  sigma=[\d.]+(, sd\[[\w()]+\]=[\d.]+)*, \.\.\.$", done.stdout, re.M)


def test_stability_selection_shows_its_shares(modsel):
    done = modsel.run("rank", modsel.examples / "mtcars.csv", "lasso(mpg ~ ., stability=20)")
    assert "beaten nothing" not in prose(done)
    assert len(re.findall(r"^  [a-z]+ +<?[01]\.\d{3}$", done.stdout, re.M)) == 10


def test_a_winner_with_nothing_to_show_is_set_apart(modsel):
    done = modsel.run("rank", modsel.examples / "puromycin.csv", "rate ~ 0", "--sigma", "150")
    assert re.search(r"^Model #1, .*\n\n", done.stdout, re.M)


@pytest.mark.parametrize(
    ("word", "advice"), [("ND", "give --na-values ND"), ("n d;", "list it in --na-values")]
)
def test_a_word_among_numbers_points_to_na_values(modsel, word, advice):
    rows = [f"{x},{word if x == 3 else x * x}" for x in range(1, 9)]
    (modsel.folder / "gaps.csv").write_text("\n".join(["x,y", *rows, ""]))
    done = modsel.run("fit", "gaps.csv", "y ~ x", status=1)
    assert advice in done.stderr


def test_shortened_names_differ_and_keep_numbers_whole(modsel):
    numbers = [f"{1.234567 + i:.6f}" for i in range(12)]
    models = [
        "rate = a*conc + " + " + ".join([*numbers[:6], f"{k}.5*conc^2", *numbers[6:]])
        for k in range(6)
    ]
    names = table_rows(modsel.run("rank", modsel.examples / "puromycin.csv", *models))
    assert len(set(names)) == 6
    for name in names:
        assert "..." in name
        for number in re.findall(r"[\d.]*\d[\d.]*", name.replace("...", " ")):
            assert number in numbers or re.fullmatch(r"\d\.5|2", number)


def test_of_many_estimates_the_clearest_are_shown(modsel):
    random = np.random.default_rng(1)
    columns = {f"x{j}": random.standard_normal(300) for j in range(40)}
    data = modsel.table(y=columns["x37"] + random.standard_normal(300), **columns)
    text = prose(modsel.run("rank", data, "y ~ ."))
    assert " x37 " in text and "of 41 estimates" in text


def test_criteria_that_differ_within_the_confidence_set_do_not_disagree(modsel):
    args = ("rank", modsel.examples / "cement.csv", "y ~ x1 + x2", "y ~ x1 + x2 + x4")
    result = modsel.json(*args)
    assert "criteria_disagree" in [warning["name"] for warning in result["warnings"]]
    assert all(model["in_set"] for model in result["models"])
    assert "agree" not in prose(modsel.run(*args))


def test_few_rows_is_printed_only_where_rows_are_scant(modsel):
    args = ("rank", modsel.examples / "cement.csv", "y ~ x1 + x2", "y ~ x3")
    assert "few_rows" in [warning["name"] for warning in modsel.models(*args)[args[2]]["warnings"]]
    assert "is few" not in prose(modsel.run(*args))
    assert "is few" in prose(modsel.run(*args, "--verbose"))
    assert "is few" in prose(modsel.run(*args[:2], "y ~ .", "y ~ x3"))


def test_a_failure_is_explained(modsel):
    done = modsel.run("rank", modsel.examples / "puromycin.csv", MM, "bad: rate = a*log(-conc)")
    assert "bad: failed:" in done.stdout


def test_a_correlation_table_in_panels_has_no_empty_row(modsel):
    random = np.random.default_rng(1)
    columns = {f"x{j}": random.standard_normal(50) for j in range(8)}
    data = modsel.table(y=random.standard_normal(50), **columns)
    model = "y = " + " + ".join(f"coefficient_{name}*{name}" for name in columns)
    text = modsel.run("fit", data, model).stdout
    assert len(re.findall(r"^  with ", text, re.M)) > 1
    assert not re.search(r"^  coefficient_x\d$", text, re.M)
