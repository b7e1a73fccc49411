"""The package gives what the command gives, and behaves as Python should."""

import gc
import html
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import modsel

ROOT = Path(__file__).resolve().parents[2]
LONG_SEARCH = "search(y ~ u + v, size=11)"


def test_rank_and_fit_agree_with_the_command(program, data):
    path = program.table(**data)
    models = ["power: y = a*u^b", "lasso(y ~ .)"]
    flags = ["--criteria", "aic,cv", "--folds", 4, "--level", 0.9, "--nested"]
    options = {"criteria": ["aic", "cv"], "folds": np.int64(4), "level": 0.9, "nested": True}
    expected = program.json("rank", path, *models, *flags)
    assert modsel.rank(data, *models, by=None, **options).to_dict() == expected
    assert modsel.rank(program.folder / path, models, **options).to_dict() == expected
    assert f"{modsel.fit(data, 'y ~ u')!r}\n" == program.run("fit", path, "y ~ u").stdout


def test_split_agrees_with_the_command(program, data):
    expected = program.json("split", program.table(**data), "--holdout", "70,20,10")
    result = modsel.split(data, holdout=(70, 20, 10))
    assert result.to_dict() == expected
    assert list(result.to_frame()["part"]) == expected["assignment"]
    assert result._repr_html_() is None
    assert list(modsel.split(data, folds=3, repeats=2).to_frame()) == ["fold_1", "fold_2"]


def test_study_agrees_with_the_command(program, data):
    draws = ["u ~ uniform(-1, 1)", "v ~ normal(0, 1)"]
    flags = ["--truth", "y = u", "--sigma", 0.5, "--rows", 20, "--repeats", 20]
    expected = program.json("study", "y ~ u", *flags, "--draw", draws[0], "--draw", draws[1])
    result = modsel.study("y ~ u", truth="y = u", sigma=0.5, rows=20, repeats=20, draw=draws)
    assert result.to_dict() == expected
    assert result.to_frame()["variance"][0] == expected["models"][0]["study"]["variance"]
    expected = program.json("study", "y ~ u", "--data", program.table(**data), "--repeats", 20)
    assert modsel.study("y ~ u", data=data, repeats=20).to_dict() == expected


def test_files_of_models_and_test_tables(program, data):
    (program.folder / "m.txt").write_text("y ~ u\ny ~ v\n")
    test = {name: values[:9] for name, values in data.items()}
    flags = ["--models", "m.txt", "--test", program.table("test.csv", **test)]
    expected = program.json("rank", program.table(**data), *flags)
    for table in (test, program.folder / "test.csv"):
        assert modsel.rank(data, models=program.folder / "m.txt", test=table).to_dict() == expected


def test_intervals_are_those_of_least_squares(data):
    design = np.column_stack([np.ones(60), data["u"]])
    beta, (rss,), *_ = np.linalg.lstsq(design, data["y"])
    point = np.array([1, 2.5])
    error = np.sqrt(rss / 58 * (1 + point @ np.linalg.solve(design.T @ design, point)))
    expected = point @ beta + stats.t.ppf(0.9, 58) * error * np.array([0, -1, 1])
    found = np.array(modsel.fit(data, "y ~ u").predict_interval({"u": [2.5, None]}, level=0.8))
    np.testing.assert_allclose(found[:, 0], expected, rtol=1e-10)
    assert np.isnan(found[:, 1]).all()


def test_a_frame_has_a_row_for_each_model(data):
    result = modsel.rank(data, {"small": "y ~ u", "full": "y ~ ."}, criteria="bic,cv")
    frame, best = result.to_frame(), result.to_dict()["models"][0]
    assert list(frame["name"]) == ["full", "small"]
    assert (frame["bic"][0], frame["cv_se"][0]) == (best["scores"]["bic"], best["score_se"]["cv"])


def test_a_saved_model_serves_the_command_too(program, data):
    path = program.folder / "best.json"
    result = modsel.rank(data, "y = a*u^b", save=path)
    predictions = program.json("predict", path, program.table(**data))["predictions"]
    assert list(result.predict(data)) == predictions
    assert list(pickle.loads(pickle.dumps(modsel.load(path))).predict(data)) == predictions


def outputs(result, folder):
    folder.mkdir()
    result.save(folder / "best.json")
    result.report(folder / "report.html")
    result.plots(folder / "plots")
    return {path.name: path.read_bytes() for path in folder.rglob("*.*")}


def test_a_pickled_result_does_all_that_the_first_did(tmp_path, data):
    result = modsel.rank(data, "y ~ u", "ridge(y ~ .)")
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(result))))
    assert (repr(copy), copy.to_dict()) == (repr(result), result.to_dict())
    assert np.array_equal(copy.predict(data), result.predict(data))
    assert copy._repr_html_() == result._repr_html_()
    files = outputs(result, tmp_path / "first")
    assert len(files) > 2 and outputs(copy, tmp_path / "copy") == files


def test_a_notebook_gets_the_report_in_a_sandbox(data):
    result = modsel.rank({'"><script>': data["u"], "y": data["y"]}, "y ~ .")
    frame = re.fullmatch(r'<iframe [^<>]*srcdoc="([^"<>]*)"[^<>]*></iframe>', result._repr_html_())
    assert 'sandbox="allow-scripts"' in frame[0]
    assert html.unescape(frame[1]) == result.to_text("html")


def test_a_result_outlives_its_input(data):
    expected = modsel.rank(data, "y ~ u", holdout=[70, 30])
    columns = {name: values.copy() for name, values in data.items()}
    result = modsel.rank(columns, "y ~ u", holdout=[70, 30])
    columns["y"][:] = 0
    del columns
    gc.collect()
    assert np.array_equal(result.predict(data), expected.predict(data))
    assert result.to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    ("model", "options", "error", "words"),
    [
        ("y ~ u", {"fols": 3}, modsel.UsageError, "did you mean --folds"),
        ("y ~ u", {"folds": 2.5}, modsel.UsageError, "whole number"),
        ("y ~ u", {"format": "pdf"}, modsel.UsageError, "pdf"),
        ("y = a*(u", {}, modsel.ModelError, r"a\*\(u"),
        ("y ~ u\0 + v", {}, ValueError, "NUL"),
        ("y ~ u", {"models": "absent.txt"}, OSError, "absent.txt"),
        ("y ~ u", {"report": "absent/r.html"}, OSError, "folder does not exist"),
        ("y ~ u", {"test": "t.csv", "save": "t.csv"}, modsel.UsageError, "overwrite"),
        ("y ~ u", {"weights": [1, 2]}, modsel.DataError, "2 rows"),
        (3, {}, TypeError, "a model is text"),
    ],
)
def test_errors_are_exceptions(data, model, options, error, words):
    with pytest.raises(error, match=words):
        modsel.rank(data, model, **options)


def test_with_nothing_ranked_there_is_no_prediction(data, caplog):
    result = modsel.rank(data, "y = a*log(-u)")
    assert result.selected is None and "no model could be ranked" in caplog.text
    with pytest.raises(modsel.ModelError, match="no model was ranked"):
        result.predict(data)


def test_notes_are_logged_unless_quiet(data, caplog):
    data["u"][0] = np.nan
    modsel.rank(data, "y ~ u", quiet=True)
    assert not caplog.records
    modsel.rank(data, "y ~ u")
    assert "dropped" in caplog.text


def test_ctrl_c_keeps_what_a_search_found(data):
    """Progress is heard on this thread during the work, so the GIL is free."""
    threads = []

    def press_once(_stage, done):
        if done > 0 and not threads:
            threads.append(threading.current_thread())
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as caught:
        modsel.rank(data, LONG_SEARCH, progress=press_once, threads=1)
    assert threads == [threading.current_thread()]
    assert "interrupted" in [note["name"] for note in caught.value.result.to_dict()["warnings"]]


def test_an_exception_while_waiting_ends_the_work(data):
    with pytest.raises(ZeroDivisionError):
        modsel.rank(data, LONG_SEARCH, progress=lambda *_: 1 / 0, threads=1)
    for thread in threading.enumerate():
        if thread.name == "modsel":
            thread.join(60)
            assert not thread.is_alive()


def test_only_numpy_is_imported():
    code = (
        "import sys, modsel; modsel.rank({'x': [1, 2, 3, 4], 'y': [1, 3, 2, 5]}, 'y ~ x');"
        "assert not {'pandas', 'polars', 'sklearn', 'scipy'} & set(sys.modules)"
    )
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


def test_the_man_page_has_every_option(program):
    page = (ROOT / "docs/modsel.1").read_text().replace("\\-", "-")
    commands = ("rank", "predict", "study")
    helps = "".join(program.run(command, "--help").stdout for command in commands)
    option = r"--[a-z][a-z-]+"
    assert set(re.findall(option, page)) - {"--help", "--version"} == set(re.findall(option, helps))


@pytest.mark.parametrize(
    ("option", "name", "cause"),
    [("report", ".", "it is a folder"), ("plots", "file", "it is not a folder")],
)
def test_an_unwritable_output_is_found_before_the_work(data, tmp_path, option, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(modsel.FileError, match=cause):
        modsel.rank(data, "y = a model that is never read", **{option: tmp_path / name})
