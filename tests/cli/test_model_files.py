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
        ("Complexity|MSE|Equation\n3|0.3|pow(x0, 3.0)", [], "m:2", abs(U) ** 3),
        ("Complexity,Loss,Equation\n3,0.3,x1 / 2.0", ["--dialect", "julia"], "m:2", U / 2),
        ("Complexity,Loss,Equation\n3,0.3,x1 / 2.0", ["--dialect", "pysr"], "m:2", V / 2),
        ("sinc(x1) + fma(x0, x1, 0.5)", ["--dialect", "pysr"], "m:1", np.sinc(V) + U * V + 0.5),
        (
            "clamp(x0, x1, 0.5)",
            ["--dialect", "pysr"],
            "m:1",
            np.where(U > 0.5, 0.5, np.maximum(U, V)),
        ),
    ],
    ids=[
        "pysr",
        "old-pysr",
        "variables",
        "eggp",
        "esr",
        "gomea",
        "old-pow",
        "julia",
        "named-pysr",
        "sinc",
        "clamp",
    ],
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


def front(column, weights=None, digits=8):
    """A file in which x1 is `column`, with each line's mean squared error."""
    lines = {"2.5": 2.5, "x1": column, "(x1 * 0.5) + 3.0": 0.5 * column + 3}
    return "Complexity,Loss,Equation\n" + "".join(
        f'1,{np.average((Y - value) ** 2, weights=weights):.{digits}g},"{text}"\n'
        for text, value in lines.items()
    )


@pytest.mark.parametrize("digits", [3, 8])
@pytest.mark.parametrize("column", [U, V], ids=["julia", "pysr"])
@pytest.mark.parametrize("names", [("u", "v"), ("x1", "x2")])
def test_the_losses_settle_where_counting_starts(modsel, names, column, digits):
    (modsel.folder / "m.csv").write_text(front(column, digits=digits))
    data = modsel.table(**{names[0]: U, names[1]: V}, y=Y)
    rows = modsel.models("rank", data, "-y", "y", "--models", "m.csv", "--no-refit", "--by", "aic")
    assert rows["m:3"]["rss"] == pytest.approx(np.sum((Y - column) ** 2))


def test_weighted_losses_settle_it_too(modsel):
    (modsel.folder / "m.csv").write_text(front(U, weights=Y))
    data = modsel.table(u=U, v=V, w=Y, y=Y)
    done = modsel.run("rank", data, "-y", "y", "--models", "m.csv", "--weights", "w")
    assert "julia: x1 is u" in done.stderr


@pytest.mark.parametrize(
    ("content", "file", "advice"),
    [
        (front(U + 1), "m.csv", "julia:FILE or --models pysr:FILE"),
        ("Complexity,Equation\n1,x1", "m.csv", "julia:FILE or --models pysr:FILE"),
        ("Complexity,Loss,Equation\n1,2,x1\n3,1,x0 + x1", "julia:m.csv", "uses x0"),
    ],
)
def test_a_doubtful_numbering_is_refused(modsel, content, file, advice):
    (modsel.folder / "m.csv").write_text(content)
    data = modsel.table(u=U, v=V, y=Y)
    assert advice in modsel.run("rank", data, "-y", "y", "--models", file, status=1).stderr


@pytest.mark.parametrize(
    ("line", "starts"),
    [
        ("(0.25 + ((x0 ^ 3.0) * -1.5)),0.25;-1.5", [0.25, -1.5]),
        ("((2.0 * x0) + (0.123456789012 * x1)),0.1234568", [0.123456789012]),
        ("((2.0 * x0) + t0),2.0", [2]),
        ('((2.0 * x0) + 0.5),"0,5"', [0.5]),
        ("(2.0 * x0),", []),
    ],
)
def test_only_the_values_in_theta_are_parameters(modsel, line, starts):
    row = rank(modsel, f"Expression,theta\n{line}", "--no-refit")["m:2"]
    assert row["status"] == "ok"
    assert [parameter["value"] for parameter in row["parameters"]] == starts


TIR = "Id(((0.5) + ((2.5e-1) * (Sin((x1)^(2))))) / ((1.0) + ((1.5) * (Id((x0)^(2))))))"
TIR_NUMPY = (
    "(((0.5) + ((2.5e-1) * (np.sin((x[:,1])**(2))))) / ((1.0) + ((1.5) * (((x[:,0])**(2))))))"
)


@pytest.mark.parametrize(
    "content",
    [f'"{TIR}","[0.5,0.25,1.5]","{TIR_NUMPY}"\n\n{"=" * 38}\n', f"[1.2e-2,14.0] {TIR_NUMPY}\n"],
    ids=["exprs", "front"],
)
def test_the_files_of_tir(modsel, content):
    (row,) = rank(modsel, content, "--dialect", "tir", "--no-refit").values()
    predicted = (0.5 + 0.25 * np.sin(V**2)) / (1 + 1.5 * U**2)
    assert row["rss"] == pytest.approx(np.sum((Y - predicted) ** 2), rel=1e-12)
    assert [parameter["value"] for parameter in row["parameters"]] == [0.5, 0.25, 1.5]


@pytest.mark.parametrize(("line", "noted"), [("a*t + b", True), ("a*u + b", False)])
def test_a_sympy_line_with_no_column_is_pointed_out(modsel, line, noted):
    (modsel.folder / "m.txt").write_text(line)
    done = modsel.run("rank", modsel.table(u=U, y=Y), "-y", "y", "--models", "sympy:m.txt")
    assert ("m:1 uses no column" in done.stderr) == noted
