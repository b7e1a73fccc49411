"""`success` and `na_values` on arrays, for formulas and for scikit-learn's estimators."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression

import modsel

RARE = np.arange(60) % 4 == 0


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (np.where(RARE, 1, 2), {"success": 1}),
        (np.where(RARE, 0, 1), {"success": 0}),
        (~RARE, {"success": False}),
        (np.where(RARE, "case", "control"), {"success": "case"}),
        (np.where(RARE, "True", "false"), {}),
    ],
)
@pytest.mark.parametrize("model", ["y ~ 1", DummyClassifier()])
def test_the_success_is_what_is_predicted(data, model, y, options):
    result = modsel.rank({"u": data["u"], "y": y}, {"m": model}, response="y", **options)
    assert result.predict({"u": [2.0]}) == pytest.approx([0.25])


@pytest.mark.parametrize("model", ["y ~ u", LinearRegression()])
def test_a_code_for_missing_is_refused_until_it_is_listed(data, model):
    table = {"u": np.r_[-999, data["u"][1:]], "y": data["y"]}
    with pytest.raises(modsel.DataError, match="-999 in row 1"):
        modsel.rank(table, {"m": model}, response="y")
    result = modsel.rank(table, {"m": model}, response="y", na_values=[-999])
    with pytest.raises(modsel.DataError, match="-999 in row 1"):
        result.predict(table)
    line = np.polyval(np.polyfit(data["u"][1:], data["y"][1:], 1), data["u"][1:])
    found = result.predict(table, na_values=[-999])
    assert found == pytest.approx(np.r_[np.nan, line], nan_ok=True)
    assert table["u"][0] == -999


def test_a_listed_level_is_missing(data):
    labels = np.r_[["ND"], np.where(RARE, "TRUE", "FALSE")[1:]]
    result = modsel.rank({"b": labels, "y": data["y"]}, {"m": "y ~ b"}, na_values="ND")
    assert result.predict({"b": [True]}) == pytest.approx([data["y"][1:][RARE[1:]].mean()])


def test_columns_names_a_file_without_a_header_but_not_later_files(tmp_path):
    bare, headed = tmp_path / "bare.csv", tmp_path / "headed.csv"
    bare.write_text("1,3\n2,4\n3,8\n4,9\n")
    headed.write_text("v,u\n0,10\n1,0\n")
    result = modsel.fit(bare, "v ~ u", columns=["u", "v"], test=bare)
    assert result.predict(headed) == pytest.approx([22.5, 0.5])
    assert result.predict(bare, columns=["u", "v"]) == pytest.approx([2.7, 4.9, 7.1, 9.3])
    assert result.predict(np.array([[10, 0]])) == pytest.approx([22.5])
    array = np.loadtxt(bare, delimiter=",")
    result = modsel.fit(array, "v ~ u", columns=["u", "v"], test=headed)
    assert result.to_dict()["models"][0]["scores"]["test"] == pytest.approx((22.5**2 + 0.25) / 2)
