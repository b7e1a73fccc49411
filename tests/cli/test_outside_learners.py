"""given() and external()."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest

Y = np.array([1, 2, 4, 3, 6, 5.5])
P = np.array([1.5, 2, 3, 4, 5, 6])


@pytest.fixture
def data(modsel, monkeypatch):
    (modsel.folder / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(modsel.folder / "tmp"))
    yield modsel.table(y=Y, x=[0.1, 2, 3, 4, 5, 6], site=['"a,""b"', "c"] * 3, p=P)
    assert not list((modsel.folder / "tmp").iterdir())


def rank(modsel, data, script, *more, **options):
    (modsel.folder / "learn.sh").write_text(script)
    how = ["-y", "y", "--folds", 2, "--scheme", "blocks"]
    return modsel.models("rank", data, 'm: external("sh learn.sh")', *more, *how, **options)


def test_fitted_values_get_the_criteria_of_their_twin_and_no_cv(modsel):
    data = modsel.table(y=Y, x=P, fitted=np.polyval(np.polyfit(P, Y, 1), P))
    options = ["--criteria", "aic,srm,cv,loo", "--by", "aic"]
    models = modsel.models("rank", data, "g: given(fitted, df=2, vc=2)", "t: y ~ x", *options)
    for name in ("aic", "srm"):
        assert models["g"]["scores"][name] == pytest.approx(models["t"]["scores"][name])
    assert "fitted values" in models["g"]["unavailable"]["cv"]
    assert "loo" in models["g"]["unavailable"]


def test_a_command_sees_its_fold_and_no_answers(modsel, data):
    script = 'cat "$MODSEL_TRAIN" "$MODSEL_TEST" - >> seen; echo $MODSEL_RESPONSE >> seen; seq 3'
    models = rank(modsel, data, script, "given(p)", "--threads", 1, stdin="private\n")
    assert models["m"]["scores"]["cv"] == pytest.approx(np.mean((Y - [1, 2, 3] * 2) ** 2))
    assert (modsel.folder / "seen").read_text().splitlines()[:9] == [
        *("y,x,site", "3,4,c", '6,5,"a,""b"', "5.5,6,c"),
        *("x,site", '0.1,"a,""b"', "2,c", '3,"a,""b"'),
        "y",
    ]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (r"mkdir $MODSEL_TEST.d; printf 'no \377 luck' >&2; exit 3", "status 3: no ? luck"),
        ("seq 2; echo too few >&2", "2 predictions for 3 test rows: too few"),
        ("seq 4", "4 predictions"),
        ("echo 1; echo nan; echo 2", "line 2"),
        ("echo 1,2; seq 2", "'1,2'"),
    ],
)
def test_a_bad_command_is_a_failed_row(modsel, data, script, cause):
    models = rank(modsel, data, script, "ok: y ~ x")
    assert models["m"]["status"] == "failed"
    assert cause in models["m"]["message"]
    assert models["ok"]["rank"] == 1


def test_an_outside_winner_cannot_be_saved(modsel, data):
    done = modsel.run("rank", data, "-y", "y", "given(p)", "--save", "m.json", status=1)
    assert "fitted elsewhere" in done.stderr
    assert not (modsel.folder / "m.json").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_command_and_removes_its_files(modsel, data, number):
    command = "echo $$ >> pid; exec sleep 100"
    record = modsel.folder / "pid"
    with subprocess.Popen(
        [modsel.path, "rank", data, "-y", "y", f'external("{command}")'],
        cwd=modsel.folder,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (record.exists() and record.read_text()):
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(timeout=60) in (130, -signal.SIGTERM)
    (started,) = record.read_text().split()
    with pytest.raises(ProcessLookupError):
        os.kill(int(started), 0)


@pytest.fixture
def classes(modsel):
    return modsel.table(y=["a", "b", '"c,""d"', "b", "a", "b"], x=P)


def test_a_command_names_the_classes_of_its_probabilities(modsel, classes):
    script = r"""printf '"c,""d",b,a\r\n'; for i in 1 2 3; do echo 0.2, 0.5, 0.299; done; echo"""
    own = np.array([0.299, 0.5, 0.2, 0.5, 0.299, 0.5]) / 0.999
    assert rank(modsel, classes, script)["m"]["scores"]["cv"] == pytest.approx(
        -2 * np.log(own).mean()
    )
    only_b = rank(modsel, classes, "echo b; yes 1 | head -3", "--metric", "error")
    assert only_b["m"]["scores"]["cv"] == 0.5


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("seq 3", "'1' is no class"),
        ("echo a,b,a", "'a' is repeated"),
        ("echo a,b; echo 1,0; echo 1", "line 3"),
        ("echo a,b; echo 1,0,0", "line 2"),
        ("echo a,b; echo 1,0", "1 prediction for 3 test rows"),
        ("echo a,b; yes 0.5,0.4 | head -3", "their sum is 0.9"),
        ("echo a,b; yes 2,-1 | head -3", "the least is -1"),
    ],
)
def test_bad_probabilities_are_a_failed_row(modsel, classes, script, cause):
    assert cause in rank(modsel, classes, script, "y ~ 1", "--threads", 1)["m"]["message"]


def test_a_given_column_cannot_hold_the_probabilities_of_three_classes(modsel, classes):
    assert "given" in modsel.run("rank", classes, "y ~ 1", "given(x)", status=1).stderr
