"""A fitted model of another tool, passed as it is, predicts what the tool does."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import modsel

AS_IT_STANDS = {"y": "y", "no_refit": True, "sigma": 1, "by": "aic"}

# The last two clash with the tools' own numbering.
NAMES = [["u", "my v"], ["X1", "X2"], ["X2", "X1"]]


def errors(result):
    return {row["name"]: row["rss"] for row in result.to_dict()["models"]}


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("names", NAMES)
def test_gplearn(data, names, named):
    genetic = pytest.importorskip("gplearn.genetic")
    x = pd.DataFrame(dict(zip(names, (data["u"], data["v"]), strict=True)))
    seen = x if named else x.to_numpy()
    tool = genetic.SymbolicRegressor(population_size=40, generations=2, random_state=2)
    tool.fit(seen, data["y"])
    table = (x.iloc[:, ::-1] if named else x).assign(y=data["y"])
    result = modsel.rank(table, tool, **AS_IT_STANDS)
    np.testing.assert_allclose(result.predict(x), tool.predict(seen), rtol=1e-12)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("names", NAMES)
def test_operon(data, names, named):
    operon = pytest.importorskip("pyoperon.sklearn")
    x = pd.DataFrame(dict(zip(names, (data["u"], data["v"]), strict=True)))
    tool = operon.SymbolicRegressor(
        objectives=["r2", "length"], generations=3, population_size=50, random_state=1, n_threads=1
    ).fit(x if named else np.asfortranarray(x), data["y"])
    table = (x.iloc[:, ::-1] if named else x).assign(y=data["y"])
    expected = {
        f"operon:{number}": 60 * member["mean_squared_error"]
        for number, member in enumerate(tool.pareto_front_, 1)
    }
    # It computes in single precision.
    assert errors(modsel.rank(table, tool, **AS_IT_STANDS)) == pytest.approx(expected, rel=1e-3)


def pysr(names, *equations):
    """The attributes that a fitted PySRRegressor has."""
    return SimpleNamespace(
        feature_names_in_=np.array(names), equations_=pd.DataFrame({"equation": equations})
    )


@pytest.mark.parametrize("columns", [["u", "v"], ["x1", "x2"]])
def test_pysr(data, columns):
    u, v, y = data.values()
    table = {columns[0]: u, columns[1]: v, "y": y}
    expected = {"pysr:1": np.sum((y - v) ** 2), "pysr:2": np.sum((y - 0.25 * v**2) ** 2)}
    for first, second in (["x0", "x1"], columns):
        tool = pysr([first, second], second, f"square({second}) * 2.5e-1")
        assert errors(modsel.rank(table, tool, **AS_IT_STANDS)) == pytest.approx(expected)


def test_a_fitted_tool_cannot_be_nested(data):
    tool = pysr(["u", "v"], "0.5 * u", "0.5 * u * v")
    nested = modsel.rank(data, tool, y="y", nested=True).to_dict()["nested"]
    assert "formulas-unseen" in nested["unavailable"]
    stated = modsel.rank(data, tool, y="y", nested=True, formulas_unseen=True).to_dict()["nested"]
    assert stated["score"] > 0


def test_unnamed_columns_are_not_guessed(data):
    tool = pysr(["x0"], "x0")
    with pytest.raises(modsel.UsageError, match="variables="):
        modsel.rank(data, tool, y="y")
    result = modsel.rank(data, tool, variables=["v"], **AS_IT_STANDS)
    assert np.array_equal(result.predict(data), data["v"])


@pytest.mark.parametrize(
    ("columns", "mask", "meant"),
    [
        (["a", "b"], None, "a"),
        (["x2", "x1"], None, "x1"),
        (["a", "b", "c"], [False, True, True], "b"),
        (["a", "b", "c"], [1, 2], "b"),
        (["x1", "x2", "x3"], [False, True, True], "x2"),
        (["a", "b", "c"], [True, True, False], "a"),
        (["x2", "x1"], [False, True, True], "x1"),
    ],
)
def test_pysr_names_that_start_at_x1(columns, mask, meant):
    random = np.random.default_rng(3)
    table = {name: random.normal(size=20) for name in [*columns, "y"]}
    tool = pysr(["x1", "x2"], "x1")
    tool.selection_mask_ = mask
    expected = {"pysr:1": np.sum((table["y"] - table[meant]) ** 2)}
    assert errors(modsel.rank(table, tool, **AS_IT_STANDS)) == pytest.approx(expected)
