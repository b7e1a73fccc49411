"""Formulas from the real tools must give the tools' own predictions.

Each tool's predictions are the response, so the rss of its formula is the squared disagreement.
"""

import numpy as np
import pytest

ROWS = 40


@pytest.fixture
def sample():
    x = np.random.default_rng(1).uniform(-2, 2, (ROWS, 3))
    x[:3, 1] = [0, 5e-4, -1e-3]  # where protected functions differ from plain ones
    return x, np.abs(x[:, 0]) ** 1.5 * x[:, 1] + np.sin(x[:, 2])


def check(modsel, x, predicted, models, name, tolerance):
    data = modsel.table(u=x[:, 0], v=x[:, 1], w=x[:, 2], y=predicted)
    options = ["-y", "y", "--no-refit", "--sigma", 1, "--by", "aic"]
    row = modsel.models("rank", data, "1", "--models", models, *options)[name]
    assert row["status"] == "ok", row
    assert np.sqrt(row["rss"]) <= tolerance * (1 + np.linalg.norm(predicted)), row["model"]


def check_line(modsel, x, predicted, dialect, line, tolerance):
    (modsel.folder / "m.txt").write_text(f"{line}\n")
    check(modsel, x, predicted, f"{dialect}:m.txt", "m:1", tolerance)


def test_gplearn(modsel, sample):
    genetic = pytest.importorskip("gplearn.genetic")
    x, y = sample
    functions = [
        "add",
        "sub",
        "mul",
        "div",
        "sqrt",
        "log",
        "abs",
        "neg",
        "inv",
        "max",
        "min",
        "sin",
        "cos",
        "tan",
    ]
    tool = genetic.SymbolicRegressor(
        population_size=40, generations=1, function_set=functions, init_depth=(2, 4), random_state=1
    ).fit(x, y)
    for program in tool._programs[-1]:
        # It prints three decimals.
        program.program = [round(n, 3) if isinstance(n, float) else n for n in program.program]
        check_line(modsel, x, program.execute(x), "gplearn", program, 1e-11)


@pytest.mark.parametrize(
    "symbols", ["add,sub,mul,aq,tanh", "add,mul,square,sqrtabs,cbrt", "add,fmin,fmax,exp,sin"]
)
def test_operon(modsel, sample, symbols):
    operon = pytest.importorskip("pyoperon.sklearn")
    x, y = np.asfortranarray(sample[0]), sample[1]
    tool = operon.SymbolicRegressor(
        allowed_symbols=f"{symbols},constant,variable",
        objectives=["r2", "length"],
        generations=4,
        population_size=60,
        random_state=1,
        n_threads=1,
    ).fit(x, y)
    assert tool.pareto_front_
    for member in tool.pareto_front_:
        predicted = tool.evaluate_model(member["tree"], x).astype(float).ravel()
        line = tool.get_model_string(member["tree"], 12)
        check_line(modsel, x, predicted, "operon", line, 1e-5)  # it computes in single precision


@pytest.mark.parametrize("operators", ["add,mul,aq,square,recip", "add,mul,powerabs,sqrtabs,sin"])
@pytest.mark.parametrize("named", [False, True])
def test_eggp(modsel, sample, operators, named):
    eggp = pytest.importorskip("eggp")
    pandas = pytest.importorskip("pandas")
    x, y = sample[0][3:], sample[1][3:]
    tool = eggp.EGGP(gen=2, nPop=20, maxSize=10, optIter=5, nonterminals=operators)
    tool.fit(pandas.DataFrame(x, columns=["u", "v", "w"]) if named else x, y)
    tool.results.to_csv(modsel.folder / "front.csv", index=False)
    assert len(tool.results)
    for row in range(len(tool.results)):
        predicted = tool.evaluate_model(row, x) + np.zeros(len(x))
        check(modsel, x, predicted, "front.csv", f"front:{row + 2}", 1e-9)


def test_sympy(modsel, sample):
    sympy = pytest.importorskip("sympy")
    x, _ = sample
    u, v, w = sympy.symbols("u v w", real=True)
    formulas = [
        -(u**2) / 3 + 0.25 * abs(sympy.sin(v)) ** sympy.Rational(3, 2),
        sympy.E * sympy.exp(-(w**2)) / sympy.sqrt(2 * sympy.pi) - 2**u,
        sympy.Max(u, v, 0.5) * sympy.sign(w) + sympy.Mod(u, 0.75),
        1.5e-3 / u**3 + sympy.erf(v) * sympy.gamma(3 + w) + sympy.atan(u) * sympy.log(4 + v),
        sympy.asinh(u) + sympy.acosh(4 + v) * sympy.atanh(w / 3) - sympy.erfc(u),
        sympy.cot(u) + sympy.sec(v) * sympy.csc(w) + sympy.coth(u) / sympy.sech(v) + sympy.csch(w),
        sympy.acot(u) + sympy.asec(4 + v) * sympy.acsc(4 + w) + sympy.acsch(u),
        sympy.acoth(4 + u) + sympy.asech(0.5 + v / 5) * sympy.Heaviside(v) + sympy.factorial(2 + w),
    ]
    for formula in formulas:
        values = [formula.subs(dict(zip((u, v, w), row, strict=True))) for row in x]
        check_line(modsel, x, np.array(values, dtype=float), "sympy", formula, 1e-12)
