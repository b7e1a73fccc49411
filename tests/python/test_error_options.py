"""The covariance and the time, given as arrays."""

import numpy as np
import pytest
from scipy import stats

import modsel

Y = np.array([1.0, 2.5, 2.0, 4.0, 4.5, 3.0, 2.5, 1.0])


def nll(result):
    return result.to_dict()["models"][0]["nll"]


def test_a_covariance_may_be_an_array():
    matrix = np.eye(8) + 1 / 3
    expected = -stats.multivariate_normal(np.full(8, 2), matrix).logpdf(Y)
    assert nll(modsel.fit({"y": Y}, "y = 2", covariance=matrix)) == pytest.approx(expected)
    with pytest.raises(modsel.DataError, match="wrong size"):
        modsel.fit({"y": Y}, "y = 2", covariance=np.eye(3))
    with pytest.raises(modsel.UsageError, match="square matrix"):
        modsel.fit({"y": Y}, "y = 2", covariance=np.ones(8))


def test_times_may_be_an_array():
    order = np.array([3, 0, 6, 1, 7, 4, 2, 5])
    shuffled = modsel.fit({"y": Y[order]}, "y ~ 1 with ar=1", time=order)
    assert nll(shuffled) == pytest.approx(nll(modsel.fit({"y": Y}, "y ~ 1 with ar=1")))
