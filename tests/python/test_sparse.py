"""Sparse input gives the numbers of the same table written out in full."""

import pickle

import numpy as np
import pytest

import modsel

sparse = pytest.importorskip("scipy.sparse")

ROWS, COLUMNS = 300, 6
QUIET = {"quiet": True, "threads": 1}


@pytest.fixture
def table():
    """A matrix whose x4 has three values and x5 two, and responses of each kind."""
    random = np.random.default_rng(19)
    x = random.uniform(0.5, 3, (ROWS, COLUMNS)) * (random.random((ROWS, COLUMNS)) < 0.25)
    x[:, 4] = random.choice([0, 0, 1, 2], ROWS)
    x[:, 5] = x[:, 5] > 0
    eta = 0.8 * x[:, 0] - 0.6 * x[:, 1] + 0.5 * x[:, 4]
    noisy = eta + random.normal(0, 0.5, ROWS)
    return x, {
        "gaussian": 1 + noisy,
        "binomial": noisy > 0.4,
        "poisson": random.poisson(np.exp(eta / 2)),
        "multinomial": [str(label) for label in np.array(list("abc"))[np.digitize(noisy, [0, 1])]],
    }


def without_singular_end(tuning):
    """A kernel's smallest penalties leave a condition number of 1e10, which magnifies rounding."""
    return {**tuning, "path": [point for point in tuning["path"] if point["lambda"] > 1e-7]}


def assert_same(a, b, path="result"):
    if isinstance(a, dict):
        assert a.keys() == b.keys(), path
        if {"gamma", "path"} <= a.keys():
            a, b = without_singular_end(a), without_singular_end(b)
        for key in a.keys() - {"seconds", "iterations", "evaluations"}:
            assert_same(a[key], b[key], f"{path}.{key}")
    elif isinstance(a, list):
        assert len(a) == len(b), path
        for place, (own, other) in enumerate(zip(a, b, strict=True)):
            assert_same(own, other, f"{path}[{place}]")
    elif isinstance(a, float) or isinstance(b, float):
        assert a == pytest.approx(b, rel=1e-6, abs=1e-8), path
    elif not path.endswith((".formula", ".expression")):  # these have every digit of the values
        assert a == b, path


def compare(x, y, models, **options):
    dense = modsel.rank(x, models, y=y, **QUIET, **options)
    own = modsel.rank(sparse.csr_matrix(x), models, y=y, **QUIET, **options)
    assert dense.selected is not None
    assert_same(own.to_dict(), dense.to_dict())
    return own, dense


@pytest.mark.parametrize(
    "model",
    [
        "y ~ .",
        "y ~ x0*x1 + poly(x2, 2) + factor(x4) + log(1 + x3)",
        "y ~ x0 + offset(x1)",
        "y ~ x0 + (1 | x4)",
        "y ~ x0 with sigma=s*(1 + x1)",
        "y = a + b*exp(c*x0) + d*sin(x1)",
        "y = a[x4] + b*x0",
        "vary(y = a + b*x0, by=x4)",
        "ridge(y ~ .)",
        "lasso(y ~ .)",
        "enet(y ~ .)",
        "bridge(y ~ .)",
        "minnorm(y ~ .)",
        "descent(y ~ .)",
        "kernel(y ~ ., lambda=1, gamma=0.1)",
        "subsets(y ~ .)",
        "stepwise(y ~ .)",
        "search(y ~ x0 + x1, size=3)",
    ],
)
def test_every_learner(table, model, tmp_path):
    x, responses = table
    own, dense = compare(x, responses["gaussian"], [model], folds=3, report=tmp_path / "r.html")
    own.save(tmp_path / "model.json")
    for fitted in (own, dense, modsel.load(tmp_path / "model.json")):
        np.testing.assert_allclose(fitted.predict(sparse.csc_array(x)), dense.predict(x), atol=1e-6)


@pytest.mark.parametrize("family", ["binomial", "poisson", "multinomial"])
@pytest.mark.parametrize("model", ["y ~ .", "lasso(y ~ .)", "ridge(y ~ .)", "stepwise(y ~ .)"])
def test_every_family(table, family, model):
    x, responses = table
    compare(x, responses[family], [model], family=family, folds=3)


def test_the_default_candidates_and_given_predictions(table):
    x, responses = table
    compare(x[:80, :4], responses["gaussian"][:80], [], folds=3)
    compare(x, responses["gaussian"], ["given(x0)", "y ~ ."], folds=3)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "x0"},
        {"weights": "1 + x0"},
        {"offset": "x1"},
        {"group": "x4"},
        {"fold_column": "x4"},
        {"train_column": "x5"},
        {"filter": "x0 < 2"},
        {"filter": "x5 == 1"},
        {"na_values": "2"},
    ],
    ids=str,
)
def test_options_that_name_columns_or_drop_rows(table, options):
    x, responses = table
    x[[3, 50, 51], [2, 2, 3]] = np.nan
    compare(x, responses["gaussian"], ["y ~ .", "y ~ x2"], **options)


def test_intervals_with_sparse_weights_and_offsets(table):
    x, responses = table
    own, dense = compare(x, responses["gaussian"], ["y ~ x2"], weights="x0", offset="x1")
    np.testing.assert_allclose(own.predict_interval(sparse.csr_array(x)), dense.predict_interval(x))


def test_columns_without_entries_and_with_no_zeros(table):
    x, responses = table
    x[:, 2], x[:, 3] = 0, 1e4 + np.arange(ROWS)
    models = ["y ~ .", "lasso(y ~ .)", "ridge(y ~ .)", "stepwise(y ~ .)"]
    compare(x, responses["gaussian"], models, folds=3)
    compare(x, responses["gaussian"], ["y ~ x0 with ar=1", "y ~ x0"], time="x3")


def test_a_study_on_a_sparse_design(table):
    x, _ = table
    options = {"truth": "y = 1 + x0", "sigma": 1, "repeats": 3, **QUIET}
    own, dense = (
        modsel.study(["y ~ x0", "y ~ ."], data=form(x), **options)
        for form in (sparse.csr_array, np.asarray)
    )
    assert_same(own.to_dict(), dense.to_dict())


def test_a_sparse_response_under_a_filter(table):
    x, _ = table
    x[:, 5] += 1
    compare(x, "x5", ["x5 ~ x0"], success="1", filter="x1 < 2")


def test_test_rows_in_either_form(table):
    x, responses = table
    whole = np.column_stack([x, responses["gaussian"]])
    forms = (np.asarray, sparse.coo_array)
    results = [
        modsel.rank(top(whole[:200]), ["x6 ~ .", "x6 ~ x0"], test=bottom(whole[200:]), **QUIET)
        for top in forms
        for bottom in forms
    ]
    for result in results[1:]:
        assert_same(result.to_dict(), results[0].to_dict())
    with pytest.raises(modsel.DataError, match="no column 'x6'"):
        modsel.rank(sparse.csc_array(whole), ["x6 ~ ."], test=sparse.csc_array(x), **QUIET)


def test_missing_values_codes_and_infinities(table):
    x, responses = table
    y = responses["gaussian"]
    result = modsel.fit(sparse.csr_array(x), "y ~ .", y=y, **QUIET)
    x[7, 1] = np.nan
    assert np.flatnonzero(np.isnan(result.predict(sparse.csr_array(x), quiet=True))) == [7]
    for value, message in ((-999, "'x1' is -999 in row 8"), (np.inf, "'x1' is infinite in row 8")):
        x[7, 1] = value
        with pytest.raises(modsel.DataError, match=message):
            modsel.fit(sparse.csr_array(x), "y ~ .", y=y, **QUIET)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_every_format_and_untidy_indices(table):
    x, responses = table
    y = responses["gaussian"]
    expected = modsel.fit(x, "y ~ .", y=y, **QUIET).predict(x)
    tidy = sparse.csc_matrix(x)
    order = np.concatenate([np.tile(np.arange(*tidy.indptr[j : j + 2])[::-1], 2) for j in range(6)])
    untidy = sparse.csc_matrix((tidy.data[order] / 2, tidy.indices[order], 2 * tidy.indptr))
    untidy.resize(x.shape)
    before = untidy.indices.copy()
    formats = ("csr", "csc", "coo", "bsr", "dia", "dok", "lil")
    matrices = [
        kind(x).asformat(f) for kind in (sparse.coo_matrix, sparse.coo_array) for f in formats
    ]
    for matrix in [*matrices, untidy]:
        result = modsel.fit(matrix, "y ~ .", y=y, **QUIET)
        np.testing.assert_allclose(result.predict(matrix), expected, atol=1e-10)
    assert np.array_equal(untidy.indices, before)


def test_matrices_and_pandas_columns_among_others(table):
    pandas = pytest.importorskip("pandas")
    x, responses = table
    others = {"g": responses["multinomial"], "y": responses["gaussian"]}
    columns = {f"w{j}": x[:, j] for j in range(COLUMNS)}
    expected = modsel.fit({**columns, **others}, "y ~ .", **QUIET).to_dict()
    arrays = {name: pandas.arrays.SparseArray(own, fill_value=0) for name, own in columns.items()}
    for data in (
        {"w": sparse.csr_array(x), **others},
        {**{name: sparse.csc_matrix(own[:, None]) for name, own in columns.items()}, **others},
        pandas.DataFrame({**arrays, **others}),
    ):
        assert_same(modsel.fit(data, "y ~ .", **QUIET).to_dict(), expected)


@pytest.mark.parametrize("index", [-1, 10**6])
@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_bad_indices_are_refused(table, form, index):
    x, responses = table
    matrix = sparse.coo_matrix(x).asformat(form)
    (matrix.row if form == "coo" else matrix.indices)[5] = index
    with pytest.raises(modsel.DataError, match="invalid indices"):
        modsel.fit(matrix, "y ~ .", y=responses["gaussian"], **QUIET)


def test_a_table_far_too_large_to_be_dense():
    size = 100_000  # 80 GB in full
    random = np.random.default_rng(2)
    rows = np.concatenate([np.arange(size), np.arange(1, 1000)])
    columns = np.concatenate([np.arange(size), np.zeros(999, dtype=int)])
    x = sparse.csc_array((random.uniform(1, 2, len(rows)), (rows, columns)))
    first = x[:, [0]].toarray()[:, 0]
    data = {"x": x, "y": 1 + 2 * first + random.normal(0, 0.01, size)}
    result = modsel.rank(data, ["y ~ x0"], test=data, filter="x7 == 0", **QUIET)
    np.testing.assert_allclose(result.predict(x), 1 + 2 * first, atol=0.01)


def test_rivals_get_a_sparse_matrix_if_they_take_one(table):
    pytest.importorskip("sklearn")
    from sklearn.neighbors import KNeighborsRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler
    from sklearn.svm import SVR

    x, responses = table
    x[3, 2] = np.nan
    others = {"g": responses["multinomial"], "y": responses["gaussian"]}
    seen = []

    def note(features):
        seen.append(sparse.issparse(features))
        return features

    noting = make_pipeline(FunctionTransformer(note, accept_sparse=True), SVR(gamma=0.1, tol=1e-9))
    centring = make_pipeline(StandardScaler(), KNeighborsRegressor())
    dense_data = {**{f"x{j}": x[:, j] for j in range(COLUMNS)}, **others}
    sparse_data = {"x": sparse.csr_array(x), **others}
    for rival in (noting, centring):
        dense = modsel.rank(dense_data, {"rival": rival}, y="y", folds=3, **QUIET)
        assert not any(seen)
        seen.clear()
        own = modsel.rank(sparse_data, {"rival": rival}, y="y", folds=3, **QUIET)
        assert rival is centring or (seen and all(seen))
        assert_same(own.to_dict(), dense.to_dict())
        for data in (dense_data, sparse_data):
            np.testing.assert_allclose(own.predict(data), dense.predict(sparse_data), atol=1e-6)
        seen.clear()


def test_the_selected_estimators(table):
    pytest.importorskip("sklearn")
    x, responses = table
    for kind, y, method in (
        (modsel.SelectedRegressor, responses["gaussian"], "predict"),
        (modsel.SelectedClassifier, responses["binomial"], "predict_proba"),
    ):
        own = pickle.loads(pickle.dumps(kind(folds=3, threads=1).fit(sparse.csr_array(x), y)))
        expected = getattr(kind(folds=3, threads=1).fit(x, y), method)(x)
        for form in (np.asarray, sparse.lil_matrix):
            np.testing.assert_allclose(getattr(own, method)(form(x)), expected, atol=1e-6)
