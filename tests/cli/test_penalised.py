"""The tuned families against their definitions, worked out again with NumPy."""

import csv

import numpy as np
import pytest

MEANS = {
    "gaussian": lambda eta: eta,
    "binomial": lambda eta: 1 / (1 + np.exp(-eta)),
    "poisson": np.exp,
}


class Problem:
    """Correlated columns of unlike sizes and means, written as the file `name`."""

    def __init__(self, modsel, rows, columns, family="gaussian", extras=False, seed=1):
        random = np.random.default_rng(seed)
        z = random.standard_normal((rows, columns)) + 0.7 * random.standard_normal((rows, 1))
        self.x = z * random.uniform(0.2, 5, columns) + random.uniform(-20, 20, columns)
        self.weights = random.integers(1, 4, rows) * 1.0 if extras else np.ones(rows)
        self.offset = random.uniform(-0.3, 0.3, rows) * extras
        mean = MEANS[family](z[:, :3] @ [0.9, -0.7, 0.4][:columns] + self.offset)
        self.y = {
            "gaussian": lambda: mean + 0.5 * random.standard_normal(rows),
            "binomial": lambda: random.binomial(1, mean) * 1.0,
            "poisson": lambda: random.poisson(mean) * 1.0,
        }[family]()
        self.modsel, self.family, self.extras = modsel, family, extras
        self.names = [f"x{j + 1}" for j in range(columns)]

    def options(self):
        columns = dict(zip(self.names, self.x.T, strict=True), y=self.y)
        options = ["--family", self.family, "--scheme", "interleaved", "--threads", 1]
        if self.extras:
            columns |= {"w": self.weights, "o": self.offset}
            options += ["--weights", "w", "--offset", "o"]
        return [self.modsel.table(**columns), *options]

    def fit(self, model, *options, by="aic"):
        arguments = [*self.options(), model, "--by", by, "--criteria", by, *options]
        return self.modsel.json("rank", *arguments)["models"][0]

    def path(self, model, *options, by="aic"):
        """The fit, and the intercept and coefficients at each of its penalties."""
        fit = self.fit(model, "--path", "path.csv", *options, by=by)
        values = np.zeros((len(fit["tuning"]["path"]), 1 + len(self.names)))
        places = {name: j for j, name in enumerate(["(Intercept)", *self.names])}
        with (self.modsel.folder / "path.csv").open() as file:
            for line in csv.DictReader(file):
                if line["parameter"]:
                    values[int(line["step"]), places[line["parameter"]]] = float(line["value"])
        return fit, values

    def coefficients(self, fit):
        values = {item["name"]: item["value"] for item in fit["parameters"]}
        return np.array([values.get(name, 0) for name in ["(Intercept)", *self.names]])

    def standardised(self, rows=slice(None)):
        """All rows' columns, by the weighted mean and deviation of some; and those deviations."""
        x, weights = self.x[rows], self.weights[rows]
        centre = np.average(x, axis=0, weights=weights)
        scale = np.sqrt(np.average((x - centre) ** 2, axis=0, weights=weights))
        return (self.x - centre) / scale, scale

    def mean(self, values):
        return MEANS[self.family](values[0] + self.x @ values[1:] + self.offset)

    def residuals(self, values):
        return self.weights * (self.y - self.mean(values)) / self.weights.sum()


def names_of(warnings):
    return {warning["name"] for warning in warnings}


def violation(problem, values, penalty, alpha=1, q=None, free=0):
    """How far the coefficients are from their optimality conditions, in units of the gradient."""
    z, scale = problem.standardised()
    b = values[1:] * scale
    residuals = problem.residuals(values)
    pull = z.T @ residuals
    strength = penalty * (np.arange(len(b)) >= free)
    size = np.where(b == 0, 1, np.abs(b))
    slope = strength * np.sign(b) * (size ** (q - 1) if q else alpha + (1 - alpha) * size)
    room = strength * alpha if not q else np.where(strength > 0, np.inf, 0) if q < 1 else 0
    misses = np.where(b == 0, np.abs(pull) - room, np.abs(pull - slope))
    return max(misses.max(), abs(residuals.sum()))


PENALTIES = [
    ("lasso(y ~ .", {}),
    ("enet(y ~ ., alpha=0.3", {"alpha": 0.3}),
    ("ridge(y ~ .", {"alpha": 0}),
    ("bridge(y ~ ., q=1.5", {"q": 1.5}),
    ("bridge(y ~ ., q=3", {"q": 3}),
    ("bridge(y ~ ., q=0.5", {"q": 0.5}),
]


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("shape", [(60, 8), (30, 50)])
@pytest.mark.parametrize(("model", "penalty"), PENALTIES)
def test_optimality_along_the_path(modsel, family, shape, model, penalty):
    extras = len(model) % 2 == shape[1] % 4 // 2
    problem = Problem(modsel, *shape, family, extras)
    free = 2 * (not extras)
    model += ", free=[x1, x2]" * bool(free)
    fit, path = problem.path(model + ", tune=ebic)")
    assert fit["status"] == "ok"
    assert "path_not_converged" not in names_of(fit.get("warnings", []))
    assert len(path) >= 100
    for point, values in zip(fit["tuning"]["path"], path, strict=True):
        assert violation(problem, values, point["lambda"], free=free, **penalty) < 3e-4
    chosen = problem.coefficients(fit)
    limit = 1e-4 if penalty.get("q", 1) < 1 else 1e-7
    assert violation(problem, chosen, fit["tuning"]["lambda"], free=free, **penalty) < limit


@pytest.mark.parametrize("extras", [False, True])
@pytest.mark.parametrize(("model", "penalty"), PENALTIES[:2])
def test_screening_changes_no_fit(modsel, model, penalty, extras):
    """A wide path screens its columns, and a fit at one lambda does not."""
    problem = Problem(modsel, 40, 900, extras=extras)
    problem.x[:, 5] = np.arange(40) == 7  # constant in one fold
    problem.x[3, 6] = 1e6
    free = 2 * extras
    model += ", free=[x1, x2]" * extras
    fit, path = problem.path(model + ", tune=cv)")
    points = fit["tuning"]["path"]
    for point, values in zip(points, path, strict=True):
        assert violation(problem, values, point["lambda"], free=free, **penalty) < 1e-6
    for point in points[10::40]:
        alone = problem.fit(f"{model}, lambda={point['lambda']!r})", by="cv")
        assert point["score"] == pytest.approx(alone["scores"]["cv"], rel=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(
    ("model", "penalty"),
    [("enet(y ~ ., alpha=0.01", {"alpha": 0.01}), ("bridge(y ~ ., q=1.3", {"q": 1.3})],
)
def test_more_coefficients_than_a_hessian_is_held_for(modsel, family, model, penalty):
    problem = Problem(modsel, 20, 500, family)
    fit = problem.fit(model + ", lambda=0.05)")
    assert len(fit["parameters"]) > 256
    assert violation(problem, problem.coefficients(fit), 0.05, **penalty) < 1e-7


def test_the_grid_starts_where_the_first_column_enters(modsel):
    for shape, depth in [((60, 8), 1e-4), ((30, 50), 1e-2)]:
        problem = Problem(modsel, *shape)
        path = problem.fit("enet(y ~ ., alpha=0.5, tune=ebic)")["tuning"]["path"]
        top = np.abs(problem.standardised()[0].T @ problem.y).max() / shape[0] / 0.5
        grid = [point["lambda"] for point in path[:100]]
        assert grid == pytest.approx(np.geomspace(top, top * depth, 100), rel=1e-9)
        assert path[0]["nonzero"] == 0 < path[1]["nonzero"]


@pytest.mark.parametrize("model", ["lasso", "ridge"])
def test_the_grid_extends_itself(modsel, model):
    problem = Problem(modsel, 40, 20)
    problem.y = problem.x[:, :3] @ [1, 2, 3] + 1e-4 * np.random.default_rng(2).normal(size=40)
    tuning = problem.fit(f"{model}(y ~ .)")["tuning"]
    assert tuning["path"][99]["lambda"] > tuning["lambda"]
    listed = problem.fit(f"{model}(y ~ ., lambda=[1, 0.1])")
    assert len(listed["tuning"]["path"]) == 2
    assert "at_bound" in names_of(listed["warnings"])


def ridge_hat(problem, penalty, rows=slice(None), free=0):
    """From the response of the training rows to the fitted values of all."""
    z = np.column_stack([np.ones(len(problem.y)), problem.standardised(rows)[0]])
    weighted = z[rows].T * problem.weights[rows] / problem.weights[rows].sum()
    bend = penalty * np.diag(np.arange(z.shape[1]) > free)
    return z @ np.linalg.solve(weighted @ z[rows] + bend, weighted)


@pytest.mark.parametrize("shape", [(40, 6), (15, 30)])
@pytest.mark.parametrize("tune", ["loo", "press", "gcv"])
def test_ridge_scores_along_the_path(modsel, shape, tune):
    problem = Problem(modsel, *shape, extras=True)
    fit = problem.fit(
        f"ridge(y ~ ., lambda=[3, 0.3, 0.03], tune={tune}, free=[x1])", "--criteria", f"aic,{tune}"
    )
    rows, y = shape[0], problem.y - problem.offset
    for point in fit["tuning"]["path"]:
        hat = ridge_hat(problem, point["lambda"], free=1)
        residuals = y - hat @ y
        press = problem.weights @ (residuals / (1 - np.diag(hat))) ** 2
        gcv = rows * problem.weights @ residuals**2 / (rows - np.trace(hat)) ** 2
        wanted = {"press": press, "loo": press / rows, "gcv": gcv}[tune]
        assert (point["df"], point["score"]) == pytest.approx((np.trace(hat), wanted), rel=1e-8)
    assert fit["scores"][tune] == pytest.approx(min(p["score"] for p in fit["tuning"]["path"]))


@pytest.mark.parametrize("shape", [(40, 6), (20, 30)])
@pytest.mark.parametrize("metric", ["mse", "mae"])
def test_nested_cross_validation_by_hand(modsel, shape, metric):
    problem = Problem(modsel, *shape, extras=True)
    grid, y = [10, 1, 0.3, 0.1, 0.01], problem.y - problem.offset
    folds = np.arange(len(y)) % 5

    def losses(penalty, train):
        errors = y - ridge_hat(problem, penalty, train) @ y[train]
        return problem.weights * (errors**2 if metric == "mse" else np.abs(errors))

    def score(rows, choose):
        total = sum(
            losses(choose(rows & (folds != k)), rows & (folds != k))[folds == k].sum()
            for k in np.unique(folds[rows])
        )
        return total / problem.weights[rows].sum()

    def curve(rows):
        return [score(rows, lambda _, penalty=penalty: penalty) for penalty in grid]

    everything = folds >= 0
    fit = problem.fit(f"ridge(y ~ ., lambda={grid})", "--folds", 5, "--metric", metric, by="cv")
    assert [p["score"] for p in fit["tuning"]["path"]] == pytest.approx(curve(everything))
    nested = score(everything, lambda rows: grid[np.argmin(curve(rows))])
    assert fit["scores"]["cv"] == pytest.approx(nested)


@pytest.mark.parametrize(
    ("family", "model", "options"),
    [
        ("gaussian", "lasso(y ~ .", ["--repeats", 2, "--scheme", "random"]),
        ("gaussian", "enet(y ~ ., relax=true", ["--scheme", "forward", "--aggregate", "worst"]),
        ("gaussian", "lasso(y ~ legendre(x1, 4) + x2", []),
        ("gaussian", "ridge(log(y + 9) ~ .", ["--metric", "r2"]),
        ("gaussian", "kernel(y ~ .", []),
        ("binomial", "lasso(y ~ .", ["--metric", "auc"]),
        ("binomial", "ridge(y ~ .", ["--link", "probit"]),
        ("poisson", "bridge(y ~ ., q=1.5", []),
    ],
)
def test_a_paths_score_is_that_of_the_fixed_penalty(modsel, family, model, options):
    problem = Problem(modsel, 50, 9, family, extras=True)
    fixed = [f"at{i}: {model}, lambda={penalty})" for i, penalty in enumerate([0.1, 0.01])]
    arguments = [*problem.options(), "--folds", 4, "--criteria", "cv", *options]
    models = modsel.models("rank", *arguments, f"path: {model}, lambda=[0.1, 0.01])", *fixed)
    for i, point in enumerate(models["path"]["tuning"]["path"]):
        alone = models[f"at{i}"]
        assert point["score"] == pytest.approx(alone["scores"]["cv"], rel=1e-7)
        assert point["score_se"] == pytest.approx(alone["score_se"]["cv"], rel=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("tune", ["loo", "press"])
def test_tuning_by_refitting_without_each_row(modsel, family, tune):
    problem = Problem(modsel, 20, 4, family, extras=True)
    fit = problem.fit(
        f"lasso(y ~ ., lambda=[0.3, 0.1, 0.01], tune={tune})", "--criteria", f"aic,{tune}"
    )
    assert fit["scores"][tune] == pytest.approx(min(p["score"] for p in fit["tuning"]["path"]))


def test_loo_tunes_on_the_responses_scale(modsel):
    problem = Problem(modsel, 20, 4, extras=True)
    problem.y = np.exp(problem.y)
    fit = problem.fit("lasso(log(y) ~ ., lambda=[0.3, 0.1, 0.01], tune=loo)", "--criteria", "loo")
    assert fit["scores"]["loo"] == pytest.approx(min(p["score"] for p in fit["tuning"]["path"]))
    g = np.log(problem.y) - problem.offset
    for point in problem.fit("ridge(log(y) ~ ., lambda=[1, 0.1], tune=loo)")["tuning"]["path"]:
        hat = ridge_hat(problem, point["lambda"])
        residuals = g - hat @ g
        smearing = np.average(np.exp(residuals), weights=problem.weights)
        errors = problem.y * (1 - smearing * np.exp(-residuals / (1 - np.diag(hat))))
        assert point["score"] == pytest.approx(np.mean(problem.weights * errors**2))


def test_press_keeps_its_digits_near_interpolation(modsel):
    """Against the dual form of ridge, in which nothing cancels."""
    problem = Problem(modsel, 15, 40)
    z, ones = problem.standardised()[0], np.ones((15, 1))
    fit = problem.fit("ridge(y ~ ., lambda=[1e-9, 1e-11, 1e-14], tune=press)", by="press")
    for point in fit["tuning"]["path"]:
        gram = z @ z.T + 15 * point["lambda"] * np.eye(15)
        inverse = np.linalg.inv(np.block([[gram, ones], [ones.T, 0]]))[:15, :15]
        press = np.sum((inverse @ problem.y / np.diag(inverse)) ** 2)
        assert point["score"] == pytest.approx(press, rel=1e-10)
    assert problem.fit("ridge(y ~ ., lambda=1e-14)", by="press")["scores"][
        "press"
    ] == pytest.approx(press, rel=1e-10)


def test_held_out_errors_of_collinear_columns(modsel):
    """Their coefficients are so large that errors from the folds' moments would be all rounding."""
    problem = Problem(modsel, 200, 1)
    problem.x = np.random.default_rng(1).uniform(1, 2, (200, 1))
    model = "ridge(y ~ poly(x1, 12), lambda={})"
    path = problem.fit(model.format([1e-3, 1e-19]))["tuning"]["path"]
    alone = problem.fit(model.format(1e-19), by="cv")
    assert path[1]["score"] == pytest.approx(alone["scores"]["cv"], rel=1e-5)


def test_an_information_criterion_is_exact_along_the_grid(modsel):
    problem = Problem(modsel, 400, 30, "binomial")
    fit, path = problem.path("lasso(y ~ ., tune=aic)")
    for point, values in zip(fit["tuning"]["path"], path, strict=True):
        assert violation(problem, values, point["lambda"]) < 1e-7


def test_a_criterion_sees_noise_far_below_the_signal(modsel):
    problem = Problem(modsel, 60, 8)
    problem.y = problem.x[:, :3] @ [1, 2, 3] + 1e-8 * np.random.default_rng(2).normal(size=60)
    fit = problem.fit("lasso(y ~ ., relax=true, tune=bic)", by="bic")
    assert fit["scores"]["bic"] == pytest.approx(min(p["score"] for p in fit["tuning"]["path"]))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("shape", [(50, 6), (20, 40)])
@pytest.mark.parametrize("q", [None, 1.5])
def test_df_is_the_trace_on_the_active_set(modsel, family, shape, q):
    problem = Problem(modsel, *shape, family, extras=True)
    fit = problem.fit("bridge(y ~ ., q=1.5, lambda=0.1)" if q else "enet(y ~ ., lambda=0.1)")
    values = problem.coefficients(fit)
    z, scale = problem.standardised()
    b = (values[1:] * scale)[values[1:] != 0]
    z = np.column_stack([np.ones(len(z)), z[:, values[1:] != 0]])
    mean = problem.mean(values)
    weights = problem.weights * (mean * (1 - mean) if family == "binomial" else 1)
    hessian = z.T * weights @ z / problem.weights.sum()
    bends = np.diag([0, *(0.05 * np.abs(b) ** (q - 2 if q else 0))])
    assert fit["df"] == pytest.approx(np.trace(np.linalg.solve(hessian + bends, hessian)))


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize(("model", "q"), [("lasso(y ~ .", 1), ("ridge(y ~ .", 2)])
def test_budget_and_relax(modsel, family, model, q):
    problem = Problem(modsel, 50, 6, family)
    fit = problem.fit(model + ", budget=0.4)")
    values = problem.coefficients(fit)
    assert np.sum(np.abs(values[1:] * problem.standardised()[1]) ** q) == pytest.approx(0.4)
    relaxed = problem.fit(model + ", budget=0.4, relax=true)")
    plain = problem.fit("y ~ " + " + ".join(np.array(problem.names)[values[1:] != 0]))
    assert problem.coefficients(relaxed) == pytest.approx(problem.coefficients(plain))
    assert relaxed["df"] == plain["df"]
    assert problem.fit(model + ", budget=1e6)")["tuning"]["lambda"] == 0


def test_penalties_that_tie_but_for_rounding_give_the_largest(modsel):
    """Each listed penalty zeroes every coefficient, so all fit the same intercept."""
    for seed in range(1, 6):
        problem = Problem(modsel, 40, 3, "binomial", extras=True, seed=seed)
        tuning = problem.fit("lasso(y ~ ., lambda=[9, 7, 5, 3, 2])", "--link", "probit")["tuning"]
        assert {point["nonzero"] for point in tuning["path"]} == {0}
        assert tuning["lambda"] == tuning["lambda_min"] == 9


def test_ridge_by_df(modsel):
    for family in ["gaussian", "binomial"]:
        assert Problem(modsel, 40, 6, family).fit("ridge(y ~ ., df=3.5)")["df"] == pytest.approx(
            3.5
        )


@pytest.mark.parametrize(("rows", "degree"), [(20, 200), (60, 25), (20, 17)])
def test_minnorm_is_the_pseudo_inverse(modsel, rows, degree):
    problem = Problem(modsel, rows, 1)
    problem.x = np.random.default_rng(3).uniform(-1, 1, (rows, 1))
    fit = problem.fit(f"minnorm(y ~ 0 + legendre(x1, {degree}, -1, 1))", "--folds", 2, by="cv")
    columns = np.polynomial.legendre.legvander(problem.x[:, 0], degree)[:, 1:]
    wanted = np.linalg.lstsq(columns, problem.y, rcond=None)[0]
    found = [item["value"] for item in fit["parameters"]]
    assert np.linalg.norm(found - wanted) < 1e-7 * np.linalg.norm(wanted)
    assert fit["df"] == min(rows, degree)


def test_descent_is_gradient_descent(modsel):
    problem = Problem(modsel, 30, 5)
    x, b = problem.x - problem.x.mean(axis=0), np.zeros(5)
    for _ in range(7):
        b += 0.02 * x.T @ (problem.y - x @ b) / 30
    fit = problem.fit("descent(y ~ ., steps=7, rate=0.02)")
    assert problem.coefficients(fit)[1:] == pytest.approx(b, rel=1e-9)
    tuned = problem.fit("descent(y ~ .)")
    again = problem.fit("descent(y ~ ., steps={steps}, rate={rate})".format(**tuned["tuning"]))
    assert again["rss"] == pytest.approx(tuned["rss"], rel=1e-9)
    run = modsel.run("fit", *problem.options(), "descent(y ~ ., steps=7, rate=9)", status=1)
    assert "diverges" in run.stdout + run.stderr


def test_kernel_ridge_with_a_free_intercept(modsel):
    problem = Problem(modsel, 25, 3, extras=True)
    z, y = problem.standardised()[0], problem.y - problem.offset
    kernel = np.exp(-((z[:, None] - z) ** 2).sum(axis=2) / 3)
    ones = np.ones((25, 1))
    bend = np.diag(0.01 * problem.weights.sum() / problem.weights)
    hat = np.hstack([kernel, ones]) @ np.linalg.inv(np.block([[kernel + bend, ones], [ones.T, 0]]))
    hat = hat[:, :25]
    fit = problem.fit("kernel(y ~ ., lambda=0.01)", by="press")
    press = problem.weights @ ((y - hat @ y) / (1 - np.diag(hat))) ** 2
    assert (fit["df"], fit["scores"]["press"]) == pytest.approx((np.trace(hat), press))
    tuned = problem.fit("kernel(y ~ ., gamma=[100, 0.1, 1e-9], lambda=0.01, tune=gcv)")
    assert tuned["tuning"]["gamma"] == 0.1


def test_ridge_evidence_is_the_marginal_likelihood(modsel):
    """Against the normal density, with a wide prior standing in for the flat one."""
    problem = Problem(modsel, 20, 4)
    fit = problem.fit("ridge(y ~ ., tune=evidence, free=[x1])", "--sigma", 0.5, by="evidence")
    z, flat, wide = problem.standardised()[0][:, 1:], np.c_[np.ones(20), problem.x[:, 0]], 1e6
    covariance = 0.25 * (np.eye(20) + z @ z.T / (20 * fit["tuning"]["lambda"]))
    covariance += wide * flat @ flat.T
    twice = np.linalg.slogdet(2 * np.pi * covariance)[1] - 2 * np.log(2 * np.pi * wide)
    twice += problem.y @ np.linalg.solve(covariance, problem.y)
    assert fit["scores"]["evidence"] == pytest.approx(twice / 2, abs=1e-4)
    assert fit["scores"]["evidence"] == pytest.approx(
        min(p["score"] for p in fit["tuning"]["path"])
    )
    for change in [0.999, 1.001]:
        model = f"ridge(y ~ ., lambda={fit['tuning']['lambda'] * change}, free=[x1])"
        nearby = problem.fit(model, "--sigma", 0.5, by="evidence")
        assert nearby["scores"]["evidence"] > fit["scores"]["evidence"]


def test_without_standardising_or_an_intercept(modsel):
    problem = Problem(modsel, 30, 4)
    x, y = problem.x, problem.y
    for arguments, bend in [("", x.var(axis=0)), (", standardize=false", np.ones(4))]:
        wanted = np.linalg.solve(x.T @ x / 30 + 0.2 * np.diag(bend), x.T @ y / 30)
        for model in ["ridge(y ~ 0 + .", "enet(y ~ 0 + ., alpha=1e-12"]:
            fit = problem.fit(f"{model}, lambda=0.2{arguments})")
            assert problem.coefficients(fit) == pytest.approx([0, *wanted])


@pytest.mark.parametrize("shape", [(40, 5), (15, 20)])
def test_duplicate_constant_and_distant_columns(modsel, shape):
    problem = Problem(modsel, *shape)
    problem.x[:, 4] = 7
    before = problem.fit("lasso(y ~ . - x4, lambda=0.02)")
    problem.x[:, 3] = problem.x[:, 0]
    problem.x[:, 1] += 1e7
    after = problem.fit("lasso(y ~ ., lambda=0.02)")
    assert (after["df"], after["rss"]) == pytest.approx((before["df"], before["rss"]), rel=1e-6)
    assert "constant_column" in names_of(after["warnings"])
    ridge = problem.coefficients(problem.fit("ridge(y ~ .)"))
    assert ridge[1] == pytest.approx(ridge[4], rel=1e-7)


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("model", ["lasso", "ridge"])
def test_a_fold_whose_response_is_constant(modsel, family, model):
    problem = Problem(modsel, 20, 3, family)
    problem.y = np.eye(20)[:2].sum(axis=0)
    fit = problem.fit(f"{model}(y ~ .)", "--folds", 4, by="cv")
    assert fit["status"] == "ok"
    assert np.isfinite(fit["scores"]["cv"])


@pytest.mark.parametrize("tune", ["bic", "ebic", "gcv"])
def test_a_criterion_that_nearly_interpolates_is_warned_of(modsel, tune):
    square = Problem(modsel, 16, 14)
    close = square.fit(f"lasso(y ~ ., lambda=[2e-6, 1e-6], tune={tune})")
    assert close["df"] == 15
    assert "picks_noise" in names_of(close["warnings"])
    sparse = square.fit(f"lasso(y ~ ., lambda=[0.5, 0.4], tune={tune})")
    assert "picks_noise" not in names_of(sparse["warnings"])


def test_a_column_that_rounding_would_hide_fails_the_fit(modsel):
    models = ["plain: mpg ~ wt + hp", "near: minnorm(mpg ~ wt + I(1e9*hp))"]
    models.append("far: minnorm(mpg ~ wt + I(1e14*hp))")
    found = modsel.models("rank", modsel.examples / "mtcars.csv", *models)
    assert found["near"]["rss"] == pytest.approx(found["plain"]["rss"], rel=1e-6)
    assert found["far"]["status"] == "failed"
    assert "standardize=true" in found["far"]["message"]


def test_warnings(modsel):
    wide = Problem(modsel, 15, 30)
    assert "picks_noise" in names_of(wide.fit("lasso(y ~ ., tune=bic)")["warnings"])
    assert "picks_noise" not in names_of(wide.fit("lasso(y ~ ., tune=ebic)")["warnings"])
    assert "no_folds" in names_of(wide.fit("lasso(y ~ .)", "--folds", 1)["warnings"])
    empty = wide.fit("lasso(y ~ ., lambda=[99, 98], free=[x1])")
    assert "at_bound" not in names_of(empty["warnings"])
    assert "local_optimum" in names_of(wide.fit("bridge(y ~ ., q=0.5, lambda=0.1)")["warnings"])


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("lasso(y ~ ., lambda=-1)", "negative only"),
        ("ridge(y ~ ., lambda=-9)", "lambda must be above"),
        ("ridge(y ~ ., lambda=1, df=2)", "only one"),
        ("ridge(y ~ ., df=0.5)", "counts the intercept"),
        ("bridge(y ~ ., q=0)", "above 0"),
        ("lasso(y ~ ., tune=mdl)", "shrunken"),
        ("lasso(y ~ ., tune=aic, rule=1se)", "standard error"),
        ("kernel(y ~ ., tune=cp)", "this model leaves no residuals"),
        ("descent(y ~ ., steps=2.5)", "whole number"),
        ("lasso(y ~ x1 + I(1e200*x2), lambda=1)", "x2) is too large"),
        ("lasso(y ~ log(x1 - 99), lambda=1)", "not finite in row 1"),
    ],
)
def test_refusals(modsel, model, words):
    run = modsel.run("fit", *Problem(modsel, 12, 2).options(), model, status=1)
    assert words in " ".join((run.stdout + run.stderr).split())


@pytest.mark.parametrize(("shape", "family"), [((600, 12), "gaussian"), ((30, 100), "binomial")])
def test_threads_do_not_change_a_byte(modsel, shape, family):
    arguments = [*Problem(modsel, *shape, family).options(), "--folds", 4, "--format", "json"]
    for model in ["lasso(y ~ .)", "ridge(y ~ ., lambda=[1, 0.1], tune=loo)"]:
        one, two = (modsel.run("rank", *arguments, model, "--threads", n).stdout for n in (1, 2))
        assert one == two


@pytest.mark.parametrize(("model", "penalty"), PENALTIES[:3])
def test_a_logistic_path_converges_past_a_miss_whose_probability_rounds_to_1(
    modsel, model, penalty
):
    problem = Problem(modsel, 1000, 2, "binomial")
    problem.x[:, 0] = np.linspace(-1, 1, 1000) ** 3
    problem.y = (problem.x[:, 0] > 0) * 1.0
    problem.x[-1, 0], problem.y[-1] = 3, 0
    fit, path = problem.path(f"{model}, lambda={np.geomspace(1e-2, 1e-7, 40).tolist()})")
    assert path[-1, 0] + problem.x[-1] @ path[-1, 1:] > 40
    assert "path_not_converged" not in names_of(fit.get("warnings", []))
    for point, values in zip(fit["tuning"]["path"], path, strict=True):
        assert violation(problem, values, point["lambda"], **penalty) < 1e-7


def test_a_long_table_is_summed_in_pieces_that_no_thread_count_changes(modsel):
    problem = Problem(modsel, 17001, 5, extras=True)
    model = "ridge(y ~ ., lambda=0.1)"
    fit = problem.fit(model)
    assert violation(problem, problem.coefficients(fit), 0.1, alpha=0) < 1e-10
    assert problem.fit(model, "--threads", 3) == fit
