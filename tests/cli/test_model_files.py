"""Files of models, in modsel's language and as other tools save them."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "fixtures" / "dialects"
U = np.array([-2, 5e-4, 3, 1.5, -0.5, 4])
V = np.array([1, -4, 0, 2, 0.25, -1])
Y = np.array([1, 2, 3, 4, 5, 7.0])
LINES = ["a*u", "top: y = a + max(u, b)", "y ~ poly(u, 1..2)", "a + (b*u", 'external("true")']


def rank(modsel, content, *options, name="m.txt"):
    (modsel.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    data = modsel.table(u=U, v=V, y=Y)
    return modsel.models("rank", data, "-y", "y", "--by", "aic", "--models", name, *options)


def test_every_line_gives_a_row(modsel):
    rows = rank(modsel, "# candidates\n\n" + "\n".join(f"{line}  # why" for line in LINES))
    assert {name: row["status"] for name, row in rows.items()} == {
        "m:3": "ok",
        "top": "ok",
        "m:5[1]": "ok",
        "m:5[2]": "ok",
        "m:6": "invalid",
        "m:7": "invalid",
    }
    assert "command line only" in rows["m:7"]["message"]


def as_spreadsheet(line):
    return '"' + line.replace('"', '""') + '",,'


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + "\r\n".join(LINES) + "\r\n",
        "\r".join(f" {line} \t" for line in LINES),
        "\r\n".join([*map(as_spreadsheet, LINES), ",,"]),
        "\n".join(LINES).replace(": ", ":\u00a0"),
        gzip.compress("\n".join(LINES).encode(), mtime=0),
    ],
    ids=["windows", "blanks", "spreadsheet", "pasted", "gzip"],
)
def test_the_way_of_saving_changes_nothing(modsel, saved):
    assert rank(modsel, saved) == rank(modsel, "\n".join(LINES))


def test_a_file_without_models_is_an_error(modsel):
    (modsel.folder / "m.txt").write_text("# none yet\n")
    done = modsel.run("rank", modsel.table(u=U, y=Y), "-y", "y", "--models", "m.txt", status=1)
    assert "m.txt holds no models" in done.stderr


@pytest.mark.parametrize(
    ("content", "options", "name", "predicted"),
    [
        (
            'Complexity,Loss,Equation\n5,0.3,"max(x0, -1.25e-1) * x1"',
            [],
            "m:2",
            np.maximum(U, -0.125) * V,
        ),
        ("Complexity|MSE|Equation\n3|0.3|plus(x1, sqrt_abs(x0))", [], "m:2", V + np.sqrt(abs(U))),
        ("Run 3\nComplexity,Loss,Equation\n1,2,x0", ["--variables", "v,u"], "m:3", V),
        ("id,Expression,theta\n0,((t1 * x0) + Exp(t0)),0.5;-2", [], "m:2", -2 * U + np.exp(0.5)),
        (
            "0;a0*pow(x,a1);1;2;3;4;5;3.5;0.5;0",
            ["--dialect", "esr", "--variables", "u"],
            "m:1",
            3.5 * abs(U) ** 0.5,
        ),
        (
            "(x0p/x1)*0.000001+plog(x1)",
            ["--dialect", "gomea"],
            "m:1",
            1e-6 * np.where(V < 0, -U, U) / (abs(V) + 1e-6) + np.log(np.where(V == 0, 1, abs(V))),
        ),
    ],
    ids=["pysr", "old-pysr", "variables", "eggp", "esr", "gomea"],
)
def test_tables_of_other_tools(modsel, content, options, name, predicted):
    rows = rank(modsel, content, "--no-refit", *options)
    assert rows[name]["rss"] == pytest.approx(np.sum((Y - predicted) ** 2), rel=1e-12)


def test_real_outputs_rank_together_with_the_tools_own_errors(modsel):
    """rss.json holds what pyoperon 0.6.2, gplearn 0.4.3 and eggp 2.2.2 computed themselves."""
    files = [
        f"operon:{modsel.examples / 'spring_operon.txt'}",
        f"gplearn:{modsel.examples / 'spring_gplearn.txt'}",
        FIXTURES / "eggp.csv",
    ]
    command = ["rank", modsel.examples / "spring.csv", "-y", "period"]
    command += [word for file in files for word in ("--models", file)]
    as_printed, refitted = modsel.models(*command, "--no-refit"), modsel.models(*command)
    wanted = json.loads((FIXTURES / "rss.json").read_text())
    assert as_printed.keys() == wanted.keys()
    for name, rss in wanted.items():
        # Operon computes in single precision, and prints six decimals.
        assert as_printed[name]["rss"] == pytest.approx(
            rss, rel=1e-4 if "operon" in name else 1e-10
        )
        assert refitted[name]["rss"] <= as_printed[name]["rss"] * (1 + 1e-12)
    assert "X1 is mass, X2 is stiffness" in modsel.run(*command).stderr


def test_files_of_one_name_keep_their_rows_apart(modsel):
    (modsel.folder / "again").mkdir()
    (modsel.folder / "again" / "m.txt").write_text("a*v\n")
    assert rank(modsel, "a*u", "--models", "again/m.txt").keys() == {"m:1", "again/m.txt:1"}


@pytest.mark.parametrize(("dialect", "ceil"), [("operon", "ceil"), ("sympy", "ceiling")])
def test_floor_and_ceil_equal_numpy_s(modsel, dialect, ceil):
    line = f"floor(1.5 * u) + 2 * {ceil}(v)"
    row = rank(modsel, line, "--dialect", dialect, "--no-refit")["m:1"]
    assert row["rss"] == pytest.approx(np.sum((Y - np.floor(1.5 * U) - 2 * np.ceil(V)) ** 2))


def test_terms_pasted_with_no_break_spaces_are_the_same_terms(modsel):
    data, model = modsel.examples / "mtcars.csv", "mpg ~ hp + poly( wt , 1..2 ) + factor( cyl ) - 1"
    plain, pasted = (
        modsel.json("rank", data, text)["models"] for text in (model, model.replace(" ", "\u00a0"))
    )
    assert pasted == plain


def test_a_note_that_many_lines_earn_is_given_once(modsel):
    models = ["-y", "period", "--models", modsel.examples / "spring_operon.txt"]
    notes = modsel.run("rank", modsel.examples / "spring.csv", *models).stderr.splitlines()
    assert len(notes) == len(set(notes)) > 0
