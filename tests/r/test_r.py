"""The R package beside the command, Python and the docs. `make check-r` installs it for these."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def run(modsel, *command, **variables):
    done = subprocess.run(
        command,
        cwd=modsel.folder,
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def rscript(modsel, code):
    shutil.copytree(modsel.examples, modsel.folder / "examples")
    (modsel.folder / "script.R").write_text(code)
    return ["Rscript", "script.R"]


def blocks(page):
    return re.findall(r"^```r\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("data", ['"examples/cement.csv"', 'read.csv("examples/cement.csv")'])
def test_the_json_is_the_commands(modsel, data):
    models = ["y ~ x1 + x2", "power: y = a*x2^b", "lasso(y ~ .)"]
    code = f"""r <- modsel::rank_models({data}, y ~ x1 + x2, power = "y = a*x2^b", "lasso(y ~ .)",
        by = "cv", folds = 4, criteria = c("aic", "bic"))
        cat(format(r, "json"))"""
    options = ["--by", "cv", "--folds", 4, "--criteria", "aic,bic", "--format", "json"]
    from_r = run(modsel, *rscript(modsel, code))
    assert from_r == modsel.run("rank", "examples/cement.csv", *models, *options).stdout


def test_a_model_saved_from_r_predicts_in_python(modsel):
    code = """d <- transform(warpbreaks, day = as.Date("2024-01-01") + (1:54)^2, late = 1:54 > 20)
        write.csv(d, "rows.csv", row.names = FALSE)
        modsel::save_model(modsel::fit_model(d, breaks ~ ., no_recheck = TRUE), "model.json")
        cat(sprintf("%.17g", fitted(lm(breaks ~ ., d))))"""
    expected = list(map(float, run(modsel, *rscript(modsel, code)).split()))
    from_python = run(
        modsel,
        sys.executable,
        "-c",
        "import modsel; print(modsel.load('model.json').predict('rows.csv').tolist())",
        PYTHONPATH=str(ROOT / "python"),
        MODSEL_LIBRARY=str(next(modsel.path.parent.glob("libmodsel.[sd][oy]*"))),
    )
    assert json.loads(from_python) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    ("call", "outcome"),
    [
        ('"y = a*exp(b*X1)", by = "cv", folds = 100, repeats = 1000', "interrupt"),
        ('"search(y ~ X1 + X2, size=11)"', "modsel_interrupted"),
    ],
)
def test_ctrl_c_stops_the_work_and_r_goes_on(modsel, call, outcome):
    code = f"""set.seed(1)
        d <- data.frame(matrix(rnorm(200 * 2), 200), y = c(NA, rnorm(199)))
        started <- function(note) cat("started\\n")
        end <- tryCatch(
          withCallingHandlers(modsel::rank_models(d, {call}, threads = 1), message = started),
          interrupt = identity, modsel_interrupted = identity)
        after <- modsel::fit_model(cars, line = dist ~ speed, no_recheck = TRUE)
        cat(class(end)[1], after$selected)
        """
    command = rscript(modsel, code)
    with subprocess.Popen(command, cwd=modsel.folder, stdout=subprocess.PIPE, text=True) as r:
        try:
            assert r.stdout.readline() == "started\n"  # at the note of the dropped row
            time.sleep(1)
            r.send_signal(signal.SIGINT)
            assert r.communicate(timeout=30)[0].endswith(f"{outcome} line")
        finally:
            r.kill()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_docs_run(modsel, page):
    run(modsel, *rscript(modsel, "\n".join(blocks(page))))
