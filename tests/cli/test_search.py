"""search() against plain enumeration, and its arguments, interruption and checkpoints."""

import functools
import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
USUAL = ("add", "sub", "mul", "div", "powabs", "inv")
INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
BINARY = {*INFIX, "powabs", "max"}


@functools.cache
def every_tree(size, leaves, ops):
    """All the trees of exactly this size, with ? for a parameter, but for parameter-only ones."""
    if size == 1:
        return ["?", *leaves]
    trees = []
    for op in ops:
        if op not in BINARY:
            trees += [f"{op}({a})" for a in every_tree(size - 1, leaves, ops) if a != "?"]
            continue
        for left in range(1, size - 1):
            trees += [
                f"({a} {INFIX[op]} {b})" if op in INFIX else f"{op}({a}, {b})"
                for a in every_tree(left, leaves, ops)
                for b in every_tree(size - 1 - left, leaves, ops)
                if (a, b) != ("?", "?")
            ]
    return trees


def numbered(tree):
    return tree.replace("?", "p{}").format(*range(tree.count("?")))


def sample(seed, truth, noise, rows=30, low=0.5):
    random = np.random.default_rng(seed)
    x, z = random.uniform(low, 3, (2, rows))
    return {"x": x, "z": z, "y": truth(x, z) + noise * random.normal(size=rows)}


def counts(seed):
    columns = sample(seed, lambda x, z: x, 0)
    return columns | {"y": np.random.default_rng(seed).poisson(4 * columns["x"] ** 1.5)}


def outcomes(seed):
    columns = sample(seed, lambda x, z: 2 * (x - 1.7), 1.6, rows=80)
    return columns | {"y": (columns["y"] > 0).astype(int)}


CASES = {
    "power": (sample(1, lambda x, z: 2.5 * x**1.4, 0.2), "y", ("x",), USUAL, []),
    "noise": (sample(2, lambda x, z: 0 * x, 1), "y", ("x",), USUAL, []),
    "two": (sample(3, lambda x, z: 3 * x / z, 0.3), "y", ("x", "z"), ("sub", "div"), []),
    "signs": (
        sample(4, lambda x, z: np.exp(-0.7 * x), 0.1, low=-2),
        "y",
        ("x",),
        ("add", "mul", "exp", "square"),
        ["--weights", "w"],
    ),
    "left": (sample(5, lambda x, z: 9 * x**x, 0.5), "log(y)", ("x",), USUAL[::2], []),
    "poisson": (counts(6), "y", ("x",), USUAL[::2], ["--family", "poisson"]),
    "binomial": (outcomes(7), "y", ("x",), USUAL[:4], ["--family", "binomial"]),
    "bic": (sample(8, lambda x, z: 1 + 2 / x, 0.2), "y", ("x",), USUAL[:4], ["--by", "bic"]),
}


def distinct(models, by):
    """The score of the best tree for each curve, which its nll stands for."""
    best = []
    for model in models:
        if "rank" in model and all(abs(model["nll"] - nll) > 1e-6 for nll, _ in best):
            best.append((model["nll"], model["scores"][by]))
    return [score for _, score in best]


@pytest.mark.parametrize("case", CASES)
def test_pruning_loses_nothing_against_plain_enumeration(modsel, case):
    columns, left, leaves, ops, options = CASES[case]
    data = modsel.table(**columns, w=1 + np.arange(len(columns["x"])) % 3)
    by = "bic" if "bic" in options else "mdl"
    trees = [tree for size in range(1, 6) for tree in every_tree(size, leaves, ops)]
    (modsel.folder / "all.txt").write_text("".join(f"{left} = {numbered(t)}\n" for t in trees))
    plain = modsel.json("rank", data, "--models", "all.txt", *options, "--by", by)["models"]
    search = f"search({left} ~ {' + '.join(leaves)}, size=5, ops=[{', '.join(ops)}])"
    found = modsel.json("rank", data, search, *options, "--no-simplify")
    assert found["ranked_by"] == by
    assert distinct(found["models"], by)[:5] == pytest.approx(distinct(plain, by)[:5], abs=1e-3)


def test_tiny_inputs_lose_no_runner_up(modsel):
    columns = sample(1, lambda x, z: 2.5 * x**1.4, 0.1)
    data = modsel.table(x=1e-4 * columns["x"], y=columns["y"])
    trees = every_tree(5, ("x",), USUAL[:4])
    (modsel.folder / "all.txt").write_text("".join(f"y = {numbered(t)}\n" for t in trees))
    plain = modsel.json("rank", data, "--models", "all.txt", "--by", "mdl")["models"]
    search = "search(y ~ x, size=5, ops=[add, sub, mul, div], keep=all)"
    found = [model["nll"] for model in modsel.json("rank", data, search)["models"]]
    for model in plain[:30]:
        assert min(abs(model["nll"] - nll) for nll in found) < 1e-3, model["model"]


@pytest.fixture
def data(modsel):
    return modsel.table(**sample(11, lambda x, z: 2.7 * x * x + 5, 0.1))


def test_it_finds_the_truth_and_its_text_can_be_typed(modsel, data):
    best = modsel.json("rank", data, "search(y ~ x, ops=[add, mul, inv])")["models"][0]
    truth, typed = (
        modsel.json("fit", data, text)["models"][0] for text in ("y = a*x*x + b", best["model"])
    )
    assert best["nll"] == pytest.approx(truth["nll"], abs=1e-6)
    assert best["scores"]["mdl"] == pytest.approx(typed["scores"]["mdl"], abs=1e-6)
    assert best["scores"]["mdl"] <= truth["scores"]["mdl"] + 1e-6


def test_keep_and_the_best_of_each_size_carry_the_weights_of_the_whole_search(modsel):
    data = modsel.table(**sample(12, lambda x, z: 1 + x, 1.5))
    whole = modsel.models("rank", data, "search(y ~ x, size=5, keep=all)", "--no-simplify")
    few = modsel.models("rank", data, "search(y ~ x, size=5, keep=2)", "--no-simplify")
    first_of_size = {model["nodes"]: name for name, model in reversed(whole.items())}
    assert set(few) == {*list(whole)[:2], *first_of_size.values()}
    assert sum(model["weight"] for model in whole.values()) == pytest.approx(1)
    for name, model in few.items():
        assert model["weight"] == pytest.approx(whole[name]["weight"], rel=1e-4)


def test_many_rows_give_the_optimum_of_all_rows(modsel):
    data = modsel.table(**sample(13, lambda x, z: 2 * x**0.6, 0.1, rows=3000))
    best = modsel.json("rank", data, "search(y ~ x, size=5, ops=[mul, powabs])")["models"][0]
    truth = modsel.json("fit", data, "y = a*x^b")["models"][0]
    assert best["rss"] == pytest.approx(truth["rss"], rel=1e-9)


def test_only_the_best_of_each_size_is_cross_validated(modsel, data):
    options = ["--criteria", "mdl,cv", "--folds", 3]
    models = modsel.json("rank", data, "search(y ~ x, size=4)", *options)["models"]
    assert sorted(model["nodes"] for model in models if "cv" in model["scores"]) == [1, 2, 3, 4]


def test_parameters_avoid_the_names_of_columns(modsel):
    columns = sample(14, lambda x, z: 3 * x, 0.1)
    data = modsel.table(a0=columns["x"], y=columns["y"])
    assert modsel.json("rank", data, "search(y ~ a0, size=3)")["selected"] == "a1*a0"


def test_a_left_side_that_fails_says_why(modsel):
    data = modsel.table(x=[1, 2, 3, 4], y=[1, -2, 3, 4])
    (model,) = modsel.json("rank", data, "search(log(y) ~ x)", status=1)["models"]
    assert "row 2" in model["message"]


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("search(y ~ x, size=40)", "past the limit, which is size=13"),
        ("search(y ~ x, size=0)", "size"),
        ("search(y ~ x, ops=[add, sinn])", "no operator 'sinn'; choose from: neg exp"),
        ("search(y ~ log(x))", "log(x) is not one"),
        ("search(y ~ 1)", "needs a variable"),
        ("search(y ~ x, max=3)", "size"),
    ],
)
def test_faults_are_named(modsel, data, search, message):
    assert message in modsel.run("rank", data, search, status=1).stderr


def start_and_wait_for_size(modsel, arguments, size):
    """Starts a search, and returns once its checkpoint shows that it has reached `size`."""
    process = subprocess.Popen(
        [modsel.path, *arguments], cwd=modsel.folder, stdout=subprocess.PIPE, text=True
    )
    checkpoint = modsel.folder / "state"
    while process.poll() is None:
        if checkpoint.exists() and int(checkpoint.read_text().splitlines()[2].split()[3]) >= size:
            break
        time.sleep(0.005)
    return process


def test_ctrl_c_prints_the_best_so_far(modsel, data):
    arguments = ["rank", data, "search(y ~ x, size=12)", "--checkpoint", "state", "--threads", "1"]
    process = start_and_wait_for_size(modsel, [*arguments, "--format", "json"], 3)
    process.send_signal(signal.SIGINT)
    output = process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert '"interrupted"' in output
    assert "sizes 1 to" in output
    assert '"selected"' in output


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_search_resumes_to_the_same_bytes(modsel, data, stop):
    arguments = ["rank", data, "search(y ~ x, size=6)", "--format", "json"]
    wanted = modsel.run(*arguments, "--threads", 3).stdout
    arguments += ["--checkpoint", "state", "--threads", "1"]
    process = start_and_wait_for_size(modsel, arguments, 1)
    time.sleep(0.05)  # any moment will do, but one in mid-search shows the most
    process.send_signal(stop)
    process.communicate(timeout=60)
    assert modsel.run(*arguments).stdout == wanted
    again = modsel.run(*arguments)
    assert again.stdout == wanted
    assert "holds the whole search" in again.stderr


def test_one_checkpoint_serves_several_searches(modsel, data):
    searches = ["search(y ~ x, size=3)", "search(y ~ z, size=4)"]
    first, second = (modsel.run("rank", data, *searches, "--checkpoint", "state") for _ in range(2))
    assert first.stdout == second.stdout
    assert second.stderr.count("holds the whole search") == 2


def test_a_checkpoint_of_something_else_is_refused_and_left_alone(modsel, data):
    search = ["search(y ~ x, size=3)", "--checkpoint", "state"]
    modsel.run("rank", data, *search)
    checkpoint = modsel.folder / "state"
    good = checkpoint.read_text()
    columns = sample(11, lambda x, z: 2.7 * x * x + 5, 0.1)
    other_y = modsel.table("y.csv", **columns | {"y": columns["z"]})
    other_x = modsel.table("x.csv", **columns | {"x": columns["z"]})
    for text, arguments, message in [
        (good, [other_y], "other data"),
        (good, [other_x], "other data"),
        (good, [data, "--seed", 2], "other options"),
        (good[: len(good) // 2], [data], "damaged"),
        (good.replace("mul", "div"), [data], "damaged"),
        (good.replace("checkpoint 1", "checkpoint 2"), [data], "version 2"),
        ("my notes\n", [data], "not a modsel checkpoint"),
    ]:
        checkpoint.write_text(text)
        assert message in modsel.run("rank", *arguments, *search, status=1).stderr
        assert checkpoint.read_text() == text


def test_a_checkpoint_that_cannot_be_written_stops_the_search_at_once(modsel, data):
    done = modsel.run("rank", data, "search(y ~ x, size=12)", "--checkpoint", "no/state", status=1)
    assert "no/state" in done.stderr


@pytest.mark.parametrize("name", ["checkpoint-1.txt", "checkpoint-1-other-order.txt"])
def test_checkpoints_of_version_1_resume(modsel, name):
    """Both stop within size 5; the second as if its release had listed that size otherwise."""
    shutil.copy(FIXTURES / name, modsel.folder / "state")
    arguments = ["rank", modsel.examples / "puromycin.csv", "search(rate ~ conc, size=5, keep=5)"]
    resumed = modsel.run(*arguments, "--checkpoint", "state", "--format", "json")
    assert "at size 5" in resumed.stderr
    found, wanted = json.loads(resumed.stdout)["models"], modsel.json(*arguments)["models"]
    assert distinct(found, "mdl") == pytest.approx(distinct(wanted, "mdl"))
    assert found[0]["weight"] == pytest.approx(wanted[0]["weight"], rel=1e-4)


def test_a_study_takes_its_best_member_each_time(modsel):
    """With so little noise that is always a*x, so the two rows agree."""
    design = ["--truth", "y = 2.5*x", "--sigma", 0.1, "--rows", 20, "--draw", "x ~ uniform(1, 3)"]
    models = ["found: search(y ~ x, size=3)", "typed: y = a*x"]
    rows = modsel.models("study", *models, *design, "--repeats", 10)
    assert list(rows) == ["found", "typed"]
    for field in ("variance", "test_error", "train_error"):
        assert rows["found"]["study"][field] == pytest.approx(rows["typed"]["study"][field])
