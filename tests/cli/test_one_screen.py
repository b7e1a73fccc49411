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


def test_duplicates_are_merged_with_their_weight(modsel):
    args = ("rank", modsel.examples / "puromycin.csv", MM, "twin: rate = conc/(a + b*conc)", POWER)
    done, models = modsel.run(*args), modsel.models(*args)
    assert len(table_rows(done)) == 2
    assert f" 0.00 {models['mm']['weight'] + models['twin']['weight']:.3f}" in prose(done)
    verbose = modsel.run(*args, "--verbose")
    assert {"mm", "twin", "power"} <= set(table_rows(verbose))
    assert "alone in the 95% confidence set, apart from its duplicate." in prose(verbose)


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
