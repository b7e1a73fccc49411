"""Arguments, exit statuses, outputs that cannot be written, and Ctrl-C."""

import gzip
import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

TABLE = "x,y\n1,-2.1\n2,-3.9\n3,-6.2\n4,-7.8\n"


@pytest.fixture
def data(modsel):
    (modsel.folder / "d.csv").write_text(TABLE)
    return "d.csv"


@pytest.mark.parametrize("command", ["", "rank", "fit", "predict", "split", "study"])
def test_help_has_examples_and_fits_the_screen(modsel, command):
    text = modsel.run(*command.split(), "--help").stdout
    assert "Example" in text
    assert "--command" not in text
    assert max(map(len, text.splitlines())) <= 80


def test_split_takes_the_options_of_a_rank_but_lists_only_its_own(modsel, data):
    assert "--starts" not in modsel.run("split", "--help").stdout
    assert modsel.json("split", data, "--starts", 3, "--top", 1) == modsel.json("split", data)


def test_version_names_the_instruction_set_and_blas(modsel):
    lines = modsel.run("--version").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["modsel", "instruction", "BLAS:"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "start with rank"),
        (["rnak"], "not 'rnak'"),
        (["rank"], "needs a data file"),
        (["fit", "d.csv"], "fit takes one model"),
        (["predict", "d.csv"], "SAVED DATA"),
        (["rank", "d.csv", "--model", "m.txt"], "did you mean --models?"),
        (["rank", "d.csv", "--flods", "3"], "did you mean --folds?"),
        (["rank", "d.csv", "--folds"], "needs a value"),
        (["rank", "d.csv", "--save", "--quiet"], "needs a value"),
        (["rank", "d.csv", "--format", "xml"], "--format takes"),
        (["rank", "d.csv", "-v"], "unknown option -v"),
        (["study", "y ~ x", "--data", "d.csv", "--checkpoint", "c"], "does not take --checkpoint"),
        (["study", "y ~ x", "--data", "d.csv", "--nested"], "makes its own training and test"),
        (["rank", "d.csv", "--quiet=no"], "takes true or false"),
        (["split", "d.csv", "--save", "m.json"], "does not take --save"),
        (["rank", "d.csv", "y = a*x", "--save", "./d.csv"], "overwrite the input"),
        (["rank", "d.csv", "y = a*x", "--save", "a", "--path", "./a"], "would both write"),
        (["rank", "-", "--models", "-"], "only one file"),
    ],
)
def test_wrong_usage_is_status_2(modsel, data, arguments, message):
    done = modsel.run(*arguments, status=2)
    assert message in done.stderr
    assert done.stdout == ""
    assert (modsel.folder / data).read_text() == TABLE


def test_models_may_start_with_a_minus(modsel, data):
    done = modsel.run("rank", data, "-a*x", "-y", "y", "--format=json", "--", "-x")
    found = {model["name"]: model for model in json.loads(done.stdout)["models"]}
    assert found["-a*x"]["parameters"][0]["value"] == pytest.approx(59.7 / 30)
    assert found["-x"]["df"] == 0


def test_standard_input_and_gzip_give_the_same_result(modsel, data):
    (modsel.folder / "d.gz").write_bytes(gzip.compress(TABLE.encode()))
    wanted = modsel.json("fit", data, "y = a*x")
    assert modsel.json("fit", "d.gz", "y = a*x") == wanted
    assert modsel.json("fit", "-", "y = a*x", stdin=TABLE) == wanted


def test_notes_go_to_standard_error_unless_quiet(modsel):
    titled = "Trial 7\n" + TABLE
    assert "header is line 2" in modsel.run("fit", "-", "y = a*x", stdin=titled).stderr
    assert modsel.run("fit", "-", "y = a*x", "--quiet", stdin=titled).stderr == ""


def test_an_unwritable_output_is_found_before_the_data_are_read(modsel):
    done = modsel.run("rank", "absent.csv", "y = a*x", "--save", "no/folder/m.json", status=1)
    assert "cannot write no/folder/m.json" in done.stderr
    assert "cannot read absent.csv" in modsel.run("rank", "absent.csv", status=1).stderr


def start(modsel, *arguments, **streams):
    return subprocess.Popen([modsel.path, *arguments], cwd=modsel.folder, **streams)


def test_a_closed_pipe_is_quiet_and_files_are_still_written(modsel, data):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ["fit", data, "y = a*x", "--save", "m.json"]
    with start(modsel, *arguments, stdout=writer, stderr=subprocess.PIPE) as process:
        os.close(writer)
        assert process.communicate()[1] == b""
    assert process.returncode == 0
    assert (modsel.folder / "m.json").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_an_error(modsel, data):
    with (
        open("/dev/full", "wb") as full,
        start(modsel, "fit", data, "y = a*x", stdout=full, stderr=subprocess.PIPE) as process,
    ):
        assert b"cannot write standard output" in process.communicate()[1]
    assert process.returncode == 1


def test_a_terminal_shows_progress_and_ctrl_c_stops_a_silent_pipe(modsel):
    screen, terminal = pty.openpty()
    with start(
        modsel,
        *["fit", "-", "y = a*x"],
        stdin=subprocess.PIPE,
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        assert os.read(screen, 100).startswith(b"\rreading")
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
    os.close(screen)
