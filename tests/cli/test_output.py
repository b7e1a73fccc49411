"""What rank, fit, split and predict print. Figures for puromycin are those of R's nls."""

import csv
import io
import re
import unicodedata

import numpy as np
import pytest

CURVES = ["mm: rate = Vm*conc/(K + conc)", "power: rate = a*conc^b"]
X = [1, 2, 3, 4, 5, 6, 7, 8]
Y = [2.1, 3.9, 6.2, 7.8, 10.3, 11.9, 14.2, 15.8]


def prose(done):
    return " ".join(done.stdout.split())


def width(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


def records(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_table_names_the_criterion_the_names_and_the_winner(modsel):
    text = prose(modsel.run("rank", modsel.examples / "puromycin.csv", *CURVES, "--verbose"))
    assert "Ranked by bic; lower is better" in text
    assert "data: conc; parameters: Vm=212.7, K=0.06412" in text
    assert "1 mm 89.27 6.00 89.27 7.45" in text
    assert "mm is best by BIC, 8.54 ahead of power: the evidence is strong." in text
    assert "99% of the weight, and is alone in the 95% confidence set" in text
    assert "The criteria disagree: description length prefers power." in text
    assert text.count("100 is comfortable") == 1


def test_verdict_says_when_the_criteria_agree_and_when_models_tie(modsel):
    data = modsel.table(x=X, y=Y)
    text = prose(modsel.run("rank", data, "line: y = a*x", "flat: y = a", "--criteria", "aic,bic"))
    assert "very strong" in text
    assert "The other criterion, AIC, agrees." in text
    text = prose(modsel.run("rank", data, "one: y = a*x", "two: y = x*b"))
    assert "every ranked model gives the same fit" in text


def test_the_strength_of_evidence_does_not_depend_on_the_unit(modsel):
    arguments = ["rank", modsel.table(x=X, y=Y), "y = a*x", "y = a*x^b", "--by", "mdl", "--unit"]
    lead = modsel.json(*arguments, "nats")["models"][1]["delta"]
    assert 5 < lead < 5 * np.log(10)
    for unit in ["nats", "dits"]:
        assert "the evidence is very strong" in prose(modsel.run(*arguments, unit))


def test_table_fits_80_columns_whatever_the_names(modsel):
    data = modsel.table(**{"温度": X, "y": Y})
    models = ["y = a*`温度`", "y = a*`温度` + " + " + ".join(f"0*`温度`^{i}" for i in range(12))]
    criteria = "aic,aicc,bic,hqic,mdl,gcv,press,cv"
    done = modsel.run("rank", data, *models, "--criteria", criteria, "--verbose")
    lines = done.stdout.splitlines()
    assert max(map(width, lines)) <= 80
    assert not any(line.endswith(" ") for line in lines)
    start = next(i for i, line in enumerate(lines) if "delta" in line)
    assert len({width(line) for line in lines[start : start + 3]}) == 1


def test_failures_are_explained_and_nothing_ranked_is_status_1(modsel):
    data = modsel.table(x=X, y=Y)
    done = modsel.run("rank", data, "bad: y = a*log(-x)", "good: y = a*x", "--verbose")
    assert "bad: failed:" in done.stdout
    assert "data: x; parameters: a\n" in done.stdout
    assert "good is the only model" in done.stdout
    result = modsel.json("rank", data, "bad: y = a*log(-x)", status=1)
    assert "selected" not in result
    assert result["models"][0]["status"] == "failed"
    assert "failed" in modsel.run("fit", data, "y = a*log(-x)", status=1).stdout


def test_json_intervals_and_parts(modsel):
    result = modsel.json(
        "fit", modsel.examples / "puromycin.csv", CURVES[0], "--level", "0.9", "--intervals", "wald"
    )
    model = result["models"][0]
    top = model["parameters"][0]
    assert (result["format"], result["version"]) == ("modsel-result", 1)
    assert model["variables"] == ["conc"]
    assert top["upper"] == pytest.approx(212.6837 + 1.812461 * 6.947155, rel=1e-5)
    assert sum(model["mdl_parts"].values()) == pytest.approx(model["scores"]["mdl"])
    assert model["diagnostics"]["sigma"] == pytest.approx(10.93366, rel=1e-5)
    predicted = eval(model["expressions"]["python"], {"np": np, "conc": 0.5})
    assert predicted == pytest.approx(212.6837 * 0.5 / 0.56412128, rel=1e-5)


def test_csv_has_the_numbers_of_json(modsel):
    arguments = ["rank", modsel.examples / "puromycin.csv", *CURVES, "--criteria", "aic,mdl,cv"]
    lines = records(modsel.run(*arguments, "--format", "csv"))
    for line, model in zip(lines, modsel.json(*arguments)["models"], strict=True):
        assert line["name"] == model["name"]
        assert float(line["aic"]) == model["scores"]["aic"]
        assert float(line["cv_se"]) == model["score_se"]["cv"]
        assert float(line["mdl_structure"]) == model["mdl_parts"]["structure"]
        assert float(line["weight"]) == model["weight"]
    assert len(records(modsel.run(*arguments, "--format", "csv", "--top", "1"))) == 1


def test_names_stay_text_in_every_format(modsel):
    name = "=1+1;@b<i>|_%\\x\x1b[2J"
    data = modsel.table(**{name: X, "y": Y})
    arguments = ["rank", data, "-y", "y", "--separator", ",", f"-a*`{name}`"]
    assert modsel.json(*arguments)["models"][0]["variables"] == [name]
    printed = {
        style: modsel.run(*arguments, "--format", style)
        for style in ["table", "csv", "markdown", "latex"]
    }
    assert not any("\x1b" in done.stdout + done.stderr for done in printed.values())
    line = records(printed["csv"])[0]
    assert line["name"].startswith("'-a")
    assert line["variables"].startswith("'=1+1;'@b")
    assert r"b\<i\>\|\_%\\x" in printed["markdown"].stdout
    assert r"\textbar{}\_\%\textbackslash{}x" in printed["latex"].stdout
    assert not re.search(r"(?<!\\)[%_]", printed["latex"].stdout)


def test_fit_shows_the_path_and_the_order_of_entry(modsel):
    text = prose(modsel.run("fit", modsel.examples / "cement.csv", "lasso(y ~ .)"))
    assert "chosen: the best" in text
    # x4 has the largest correlation with y in Hald's data.
    assert "Terms enter in this order: x4" in text


def test_importance_says_when_it_borrows_the_weights_of_bic(modsel):
    arguments = ["rank", modsel.examples / "cement.csv", "subsets(y ~ .)", "--verbose", "--by"]
    assert "summed BIC weight" in prose(modsel.run(*arguments, "gcv"))
    assert "summed weight" in prose(modsel.run(*arguments, "aic"))


def test_shortened_names_can_be_told_apart(modsel, tmp_path):
    models = [f"{'a' * 40}{letter}{'z' * 40}: y ~ x{n}" for n, letter in enumerate("bc", 1)]
    arguments = ["rank", modsel.examples / "cement.csv", "--verbose"]
    text = prose(modsel.run(*arguments, *models, "--criteria", "bic,mdl,cv", "--plots", tmp_path))
    assert "Models has the shortened names in full" in text
    assert "in full" not in prose(modsel.run(*arguments, "y ~ x1", "y ~ x2"))
    for plot in ("ranks", "description-length", "cv"):
        drawing = (tmp_path / f"{plot}.svg").read_text()
        assert ">#1 aaa" in drawing and ">#2 aaa" in drawing


def test_subsets_show_importance_and_the_nested_score(modsel):
    arguments = ["rank", modsel.examples / "cement.csv", "subsets(y ~ .)", "--nested", "--verbose"]
    result = modsel.json(*arguments)
    text = prose(modsel.run(*arguments))
    first = max(result["importance"], key=lambda term: term["weight"])
    assert f"term weight {first['name']} {first['weight']:.3f}" in text
    assert f"Expect mse {result['nested']['score']:.4g}" in text


def test_verdict_admits_that_the_set_goes_beyond_the_rows_kept(modsel):
    done = modsel.run("rank", modsel.examples / "mtcars.csv", "subsets(mpg ~ .)")
    assert "with more models than the search kept" in prose(done)


def test_fit_points_at_an_influential_row(modsel):
    data = modsel.table(x=[*X, 30], y=[*Y, 10])
    assert re.search(
        r"\n +9 .* high leverage, influential", modsel.run("fit", data, "y ~ x").stdout
    )


def test_split_and_predict_as_csv(modsel):
    data = modsel.table(x=X, y=Y)
    done = modsel.run("split", data, "--folds", "3", "--scheme", "interleaved", "--format", "csv")
    assert [line["fold"] for line in records(done)] == list("12312312")
    modsel.run("fit", data, "y = a*x", "--save", "m.json")
    new = modsel.table("new.csv", x=[10, "NA"])
    first, second = records(modsel.run("predict", "m.json", new, "--format", "csv"))
    assert float(first["prediction"]) == pytest.approx(10 * np.dot(X, Y) / np.dot(X, X))
    assert second == {"row": "2", "prediction": "", "lower": "", "upper": ""}
    assert modsel.json("predict", "m.json", new)["predictions"][1] is None


@pytest.mark.parametrize("style", ["table", "markdown"])
def test_a_long_table_has_one_header_and_every_row(modsel, style):
    data = modsel.table(x=range(20_010))
    done = modsel.run("split", data, "--scheme", "interleaved", "--format", style)
    rows = [re.findall(r"\w+", line) for line in done.stdout.splitlines() if "--" not in line]
    assert rows == [["row", "fold"], *([str(i + 1), str(i % 10 + 1)] for i in range(20_010))]


def test_the_verdict_gives_twins_their_joint_weight(modsel):
    twins = ("a: mpg = a + b*wt", "b: mpg = b*(wt - m)", "mpg ~ 1")
    verdict = " ".join(modsel.run("rank", modsel.examples / "mtcars.csv", *twins).stdout.split())
    assert "over 99% of the weight, and is alone in the 95% confidence set" in verdict


def test_the_list_of_models_leaves_out_starts_but_not_bounds(modsel):
    models = ["one: y = a*x where a = 7", "two: y = a*x + b where a = 7, 0 <= b <= 1"]
    text = prose(modsel.run("rank", modsel.table(x=X, y=Y), *models, "--verbose"))
    assert "one: y = a*x data: x" in text
    assert models[1] in text


def test_a_wide_latex_table_continues_below_with_its_names(modsel):
    criteria = ["aic", "aicc", "bic", "hqic", "mdl", "gcv", "press", "cv"]
    arguments = [modsel.examples / "puromycin.csv", *CURVES, "--criteria", ",".join(criteria)]
    lines = modsel.run("rank", *arguments, "--format", "latex").stdout.splitlines()
    headers = [line.strip(" \\").split(" & ")[2:] for line in lines if "\\# & model" in line]
    assert set(criteria) - set(headers[0]) == set(criteria) & set(headers[1]) != set()


def test_a_study_names_a_criterion_that_applies_to_no_model(modsel):
    models = ["ridge(y ~ x, lambda=1)", "ridge(y ~ x, lambda=0.1)"]
    world = ["--truth", "y = x", "--sigma", "1", "--rows", "20", "--draw", "x ~ normal(0, 1)"]
    text = prose(modsel.run("study", *models, *world, "--repeats", "10"))
    assert "mdl applies to none of these models" in text
    assert text.count("mdl") == 1
