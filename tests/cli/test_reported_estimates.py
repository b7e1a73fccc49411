"""What people read: the digits of estimates, the pasted formula, and the rows of searches."""

import re

import numpy as np
import pytest

PAGES = ["table", "markdown", "latex", "html"]


def page(modsel, form, *args):
    if form == "html":
        modsel.run(*args, "--report", "page.html")
        text = (modsel.folder / "page.html").read_text(encoding="utf-8")
    else:
        text = modsel.run(*args, "--format", form).stdout
    return " ".join(text.split())


def numbers_in(text):
    return np.array([float(word) for word in re.findall(r"\d+\.?\d*(?:e[-+]\d+)?", text)])


@pytest.mark.parametrize("form", PAGES)
def test_an_estimate_and_its_interval_reach_the_second_digit_of_the_error(modsel, form):
    y = 9192631770.4 + np.array([-3.0, 3.0, -3.0, 3.0])
    text = page(modsel, form, "fit", modsel.table(y=y), "y = f")
    # The error is sqrt(3), and t on 3 degrees of freedom is 3.1824.
    for figure in ["9192631770.4", "9192631764.9", "9192631775.9"]:
        assert figure in text


def test_the_list_of_models_has_those_digits_too(modsel):
    data = modsel.table(x=[1, 2, 3, 4], y=9192631770.4 + np.array([-3.0, 3.0, -3.0, 3.0]))
    assert "f=9192631770.4" in modsel.run("rank", data, "y = f", "y = g*x", "--verbose").stdout


@pytest.mark.parametrize("model", ["y ~ x", "ridge(y ~ x, lambda=0.01)"])
def test_predictions_keep_the_digits_that_tell_them_apart(modsel, model):
    x = np.arange(12.0)
    data = modsel.table(x=x, y=1.7e9 + 0.25 * x + 0.01 * (-1) ** x)
    modsel.run("fit", data, model, "--save", "m.json")
    shown = numbers_in(modsel.run("predict", "m.json", data).stdout)
    for value in modsel.json("predict", "m.json", data)["predictions"]:
        assert np.abs(shown - value).min() < 1e-3


@pytest.mark.parametrize("model", ["y ~ year + I(year^2)", "y = a + b*(year - c)^2"])
def test_the_typeset_formula_reproduces_a_fit_whose_terms_cancel(modsel, model):
    year = np.arange(1990.0, 2020.0)
    y = 3 + 0.0712345 * (year - 2003.37) ** 2 + np.random.default_rng(1).normal(0, 0.05, 30)
    fit = modsel.json("fit", modsel.table(year=year, y=y), model)["models"][0]
    code = re.sub(r"\\math\w+\{year\}", "year", fit["expressions"]["latex"])
    code = re.sub(r" \\times 10\^\{(-?\d+)\}", r"e\1", code).replace("^{2}", "**2")
    code = re.sub(r"\\frac\{(.*?)\}\{(.*?)\}", r"((\1)/(\2))", code)
    code = re.sub(r"\\left|\\right|[{}]", "", re.sub(r"\\cdot|\\,", "*", code))
    expected = np.polynomial.Polynomial.fit(year, y, 2)(year)
    assert eval(code, {"year": year}) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("left", ["log(y)", "log10(y)", "log1p(y)"])
def test_the_smearing_factor_is_named_and_stands_apart_from_the_intercept(modsel, left):
    x = np.linspace(1, 5, 40)
    y = np.exp(3 + 0.5 * x + np.random.default_rng(2).normal(0, 1.2, 40))
    logs = np.log1p(y) if left == "log1p(y)" else np.log(y)
    line = np.polyval(np.polyfit(x, logs, 1), x)
    factor = np.mean(np.exp(logs - line))
    args = ["fit", modsel.table(x=x, y=y), f"{left} ~ x"]
    pasted = modsel.json(*args)["models"][0]["expressions"]
    assert pasted["smearing_factor"] == pytest.approx(factor)
    assert numbers_in(pasted["python"])[0] == pytest.approx(factor)
    means = factor * np.exp(line) - (left == "log1p(y)")
    assert eval(pasted["python"], {"np": np, "x": x}) == pytest.approx(means)
    assert f"{factor:.6g} is Duan's smearing factor" in page(modsel, "table", *args)


@pytest.fixture
def three_effects(modsel):
    random = np.random.default_rng(3)
    a, b, c, d, noise = random.normal(size=(5, 60))
    return modsel.table(a=a, b=b, c=c, d=d, y=4 * a + 2 * b + c + 0.3 * noise)


@pytest.mark.parametrize("form", PAGES)
@pytest.mark.parametrize("search", ["subsets", "stepwise"])
def test_under_cv_a_search_row_is_labelled_as_a_procedure(modsel, three_effects, search, form):
    args = ["rank", three_effects, f"{search}(y ~ .)", "typed: y ~ a + b + c", "--by", "cv"]
    text = page(modsel, form, *args, "--verbose")
    assert "best of size 3:" in text
    assert "scores the procedure" in text
    assert "same fit" not in text


def test_json_tells_which_rows_score_a_search(modsel, three_effects):
    args = ["rank", three_effects, "subsets(y ~ .)", "typed: y ~ a + b + c"]
    models = modsel.models(*args, "--by", "cv")
    assert models["a + b"]["best_of_size"] == 2
    assert "best_of_size" not in models["typed"]
    assert "best of size" not in page(modsel, "table", *args, "--criteria", "bic")


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        ("subsets(y ~ ., max=2)", "raise max= above 2"),
        ("stepwise(y ~ ., max=2)", "raise max= above 2"),
        ("search(y ~ a + b, size=3)", "raise size= above 3"),
        ("search(y ~ a + b, size=4, ops=[add, mul])", "raise size= above 3"),
    ],
)
def test_a_winner_at_the_size_limit_gets_no_grade_of_evidence(modsel, three_effects, model, advice):
    text = page(modsel, "table", "rank", three_effects, model)
    assert "size limit" in text
    assert advice in text
    assert "the evidence is" not in text
    assert modsel.json("rank", three_effects, model)["models"][0]["at_size_limit"]


@pytest.mark.parametrize("model", ["subsets(y ~ a + b + c, max=3)", "stepwise(y ~ a + b + c)"])
def test_the_full_model_is_at_no_limit(modsel, three_effects, model):
    text = page(modsel, "table", "rank", three_effects, model)
    assert "size limit" not in text
    assert "very strong" in text


def estimates(modsel, *args):
    return {p["name"]: p for p in modsel.json("fit", *args)["models"][0]["parameters"]}


@pytest.mark.parametrize(
    ("model", "name"), [("y ~ x where x >= {}", "x"), ("y = a + b*x where b >= {}", "b")]
)
def test_intervals_respect_bounds(modsel, model, name):
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    data = modsel.table(x=x, y=y)
    (slope, _), covariance = np.polyfit(x, y, 1, cov=True)
    held = estimates(modsel, data, model.format(slope + 0.5), "--intervals", "wald")[name]
    assert [held.get(key) for key in ["se", "lower", "upper"]] == [None] * 3
    near = estimates(modsel, data, model.format(slope - 0.01))[name]
    assert near["se"] == pytest.approx(np.sqrt(covariance[0, 0]))
    assert near["lower"] == pytest.approx(slope - 0.01)


@pytest.mark.parametrize(
    ("model", "names"),
    [("y ~ x + z", ["(Intercept)", "x", "z"]), ("y = a + b*x + c*z", ["a", "b", "c"])],
)
def test_separation_withholds_only_the_infinite_estimates(modsel, model, names):
    """The rows with z = 0 are a two-by-two table, whose errors are Woolf's."""
    cells = [(0, 0, 0), (0, 0, 1), (1, 0, 0), (1, 0, 1), (0, 1, 1), (1, 1, 1)]
    x, z, y = np.repeat(cells, [8, 4, 5, 10, 3, 3], axis=0).T
    found = estimates(modsel, modsel.table(x=x, z=z, y=y), model, "--family", "binomial")
    woolf = np.sqrt([1 / 8 + 1 / 4, 1 / 8 + 1 / 4 + 1 / 5 + 1 / 10])
    assert [found[name]["se"] for name in names[:2]] == pytest.approx(woolf, rel=1e-5)
    assert [found[names[2]].get(key) for key in ["se", "lower", "upper"]] == [None] * 3
