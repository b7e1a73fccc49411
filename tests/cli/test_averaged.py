"""Averaged coefficients, against fits of every subset in NumPy."""

import itertools

import numpy as np
import pytest
from pytest import approx


def sample(count, rows=60):
    random = np.random.default_rng(count)
    x = random.normal(size=(rows, count)) + 0.5 * random.normal(size=(rows, 1)) + 3
    return x, x[:, 0] - 0.3 * x[:, 1] + random.normal(size=rows)


def write(modsel, x, y):
    return modsel.table(**{f"x{j}": column for j, column in enumerate(x.T)}, y=y)


def average(scores, values, errors):
    weights = np.exp((np.min(scores) - np.array(scores)) / 2)
    weights /= weights.sum()
    mean = weights @ np.array(values)
    return mean, np.sqrt(weights @ (np.square(errors) + (np.array(values) - mean) ** 2))


def over_all_subsets(x, y):
    design, scores, values, errors = np.c_[np.ones(len(y)), x], [], [], []
    gram, cross = design.T @ design, design.T @ y
    for subset in itertools.product([False, True], repeat=x.shape[1]):
        held = np.flatnonzero([True, *subset])
        inverse = np.linalg.inv(gram[held][:, held])
        value, error = np.zeros((2, len(gram)))
        value[held] = inverse @ cross[held]
        rss = y @ y - value @ cross
        error[held] = np.sqrt(np.diag(inverse) * rss / (len(y) - len(held)))
        scores.append(len(y) * np.log(rss) + 2 * len(held))
        values.append(value)
        errors.append(error)
    return average(scores, values, errors)


def over_listed(result):
    names = [entry["name"] for entry in result["averaged"]]
    fits = [{p["name"]: p for p in model["parameters"]} for model in result["models"]]
    assert set(names) == set().union(*fits)
    values, errors = (
        [[fit.get(name, {}).get(field, 0) for name in names] for fit in fits]
        for field in ("value", "se")
    )
    return average([-2 * np.log(model["weight"]) for model in result["models"]], values, errors)


def found(result):
    return np.array([[entry[field] for entry in result["averaged"]] for field in ("value", "se")])


def notes(result):
    return [note["name"] for note in result["notes"]]


@pytest.mark.parametrize("keep", [1, 20, "all"])
def test_it_covers_the_subsets_that_are_not_listed(modsel, keep):
    x, y = sample(8)
    result = modsel.json("rank", write(modsel, x, y), f"subsets(y ~ ., keep={keep})", "--by", "aic")
    assert found(result) == approx(np.array(over_all_subsets(x, y)), rel=1e-7)
    assert "averaged_sampled" not in notes(result)


@pytest.mark.parametrize(
    ("terms", "options"),
    [
        ("y ~ a*f + poly(b, 2) + ns(c, 2)", []),
        ("y ~ a*b + c + f", ["--weights", "w"]),
        ("y ~ 0 + a + b + f", []),
        ("y ~ a + b + c", ["--sigma", "w"]),
        ("y ~ a + b + c", ["--group", "g"]),
        ("y ~ a + b + c + I(2*b)", []),
        ("log(w) ~ a + b + c", []),
        ("k ~ a + b + c + f", ["--family", "poisson"]),
        ("f ~ a + b + c", []),
    ],
)
def test_unlisted_subsets_count_as_their_own_fits_do(modsel, terms, options):
    x, y = sample(4)
    data = modsel.table(
        **dict(zip("abc", x.T, strict=False)),
        f=list("pqr") * 20,
        g=np.arange(60) // 4,
        w=np.exp(x[:, 3] / 4),
        k=np.round(np.abs(y)),
        y=y,
    )
    every, few = (
        modsel.json("rank", data, f"subsets({terms}, keep={keep})", "--by", "aic", *options)
        for keep in ("all", 1)
    )
    assert found(every) == approx(np.array(over_listed(every)), rel=1e-6)
    by_name = {entry.pop("name"): entry for entry in few["averaged"]}
    for entry in every["averaged"]:
        assert by_name[entry.pop("name")] == approx(entry, rel=1e-6)


def test_stepwise_averages_its_path(modsel):
    result = modsel.json("rank", write(modsel, *sample(6)), "stepwise(y ~ .)")
    assert found(result) == approx(np.array(over_listed(result)), rel=1e-7)
    assert "importance" not in result


@pytest.mark.parametrize(("count", "tolerance"), [(18, 0.05), (24, 0.15)])
def test_a_sample_stands_for_too_many_subsets(modsel, count, tolerance):
    """With orthonormal columns and a known sigma, each column is chosen independently."""
    random = np.random.default_rng(1)
    x = np.linalg.qr(np.c_[np.ones(80), random.normal(size=(80, count))])[0][:, 1:]
    y = 4 * x[:, 0] + random.normal(size=80)
    run = ["rank", write(modsel, x, y), "subsets(y ~ .)", "--by", "aic", "--sigma", 1]
    result = modsel.json(*run, "--threads", 1)
    slopes = x.T @ y
    held = 1 / (1 + np.exp(1 - slopes**2 / 2))
    expected = [held * slopes, np.sqrt(held + held * (1 - held) * slopes**2)]
    assert found(result)[:, 1:] == approx(np.array(expected), abs=tolerance)
    assert "averaged_sampled" in notes(result)
    assert modsel.json(*run, "--threads", 2)["averaged"] == result["averaged"]


def test_the_verbose_table_and_the_report_show_it(modsel):
    run = ["rank", write(modsel, *sample(3)), "subsets(y ~ .)"]
    assert "Coefficients averaged by bic weight" in modsel.run(*run, "--verbose").stdout
    modsel.run(*run, "--report", "report.html")
    assert "Coefficients averaged" in (modsel.folder / "report.html").read_text(encoding="utf-8")
