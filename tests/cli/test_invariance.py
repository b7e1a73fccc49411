"""Changes to a table that mean nothing must change no score, whatever the learner."""

import numpy as np
import pytest
from pytest import approx

# Each of these can absorb a shift or a rescaling of u.
ANY_FAMILY = [
    "terms: y ~ {u} + {v} + {g}",
    "poly: y ~ poly({u}, 3)*{v}",
    "legendre: y ~ legendre({u}, 4)",
    "formula: y = a + b*{u} + c*{v}",
    "ridge: ridge(y ~ .)",
    "lasso: lasso(y ~ .)",
    "enet: enet(y ~ ., alpha=0.5, lambda=[0.1, 0.01])",
    "bridge: bridge(y ~ ., q=1.5, lambda=[0.3, 0.03])",
    "subsets(y ~ {u} + {v} + {g})",
    "stepwise(y ~ {u} + {v})",
    "given(guess)",
    "fitted: given(guess, df=3)",
]
GAUSSIAN = [
    "curve: y = a/(1 + exp(-b*({u} - c))) + d*{v}",
    "logged: log(y) ~ {u}",
    "path: enet(y ~ ., alpha=0.5)",
    "relaxed: lasso(y ~ ., relax=true)",
    "concave: bridge(y ~ ., q=0.5, lambda=[0.3, 0.03])",
    "kernel: kernel(y ~ {u} + {v})",
    "least: minnorm(y ~ .)",
    "stopped: descent(y ~ ., standardize=true)",
]
# These depend on the unit or origin of u.
NOT_ABSORBING = ["descent: descent(y ~ .)", "search(y ~ {u}, size=3)"]
FAMILIES = ["gaussian", "binomial", "poisson"]


def absorbing(family):
    return ANY_FAMILY + (GAUSSIAN if family == "gaussian" else [])


def columns(seed, family="gaussian"):
    random = np.random.default_rng(seed)
    u, v = random.uniform(-2, 2, (2, 60))
    g = random.permutation(np.repeat(["a", "b", "c"], 20))
    mean = 6 / (1 + np.exp(-2 * u)) + 0.3 * v + 1.5
    if family == "binomial":
        mean = 0.2 + mean / 15
    y = {
        "gaussian": mean + 0.3 * random.standard_normal(60),
        "binomial": (random.uniform(size=60) < mean).astype(int),
        "poisson": random.poisson(mean),
    }[family]
    return {"u": u, "v": v, "g": g, "fold": np.arange(60) % 5, "guess": mean, "y": y}


def scores(modsel, table, family, models, criteria, names="uvg"):
    """By each model's name. An imported line joins them, as its tool would fit these columns."""
    spelling = dict(zip("uvg", names, strict=True))
    slope = 0.1 / np.std(table[names[0]])
    line = f"{slope:.17e}*{names[0]} + {0.5 - slope * np.mean(table[names[0]]):.17e}"
    (modsel.folder / "tool.txt").write_text(line)
    found = modsel.json(
        "rank",
        modsel.table(**table),
        *(model.format(**spelling) for model in models),
        *("--models", "sympy:tool.txt", "--family", family, "--fold-column", "fold"),
        *("--criteria", criteria, "--by", "aic", "--threads", 1),
    )["models"]
    assert {model["name"]: model["status"] for model in found if model["status"] != "ok"} == {}
    by_name = {}
    for model in found:
        name = model["name"]
        for plain, spelt in spelling.items():
            name = name.replace(spelt, plain)
        by_name[name] = model["scores"]
    return by_name


def assert_same(changed, original):
    assert changed.keys() == original.keys()
    for name, wanted in original.items():
        assert changed[name] == approx(wanted, rel=1e-5), name


@pytest.mark.parametrize("family", FAMILIES)
def test_order_and_names_mean_nothing(modsel, family):
    table = columns(1, family)
    models = absorbing(family) + (NOT_ABSORBING if family == "gaussian" else [])
    run = (family, models, "aic,aicc,bic,ebic,hqic,mdl,fbf,cv,loo,srm")
    original = scores(modsel, table, *run)
    order = np.random.default_rng(1).permutation(60)
    shuffled = {name: values[order] for name, values in table.items()}
    assert_same(scores(modsel, shuffled, *run), original)
    names = ["zz", "mm", "kind"]
    renamed = list(zip([*names, "fold", "guess", "y"], table.values(), strict=True))
    assert_same(scores(modsel, dict(reversed(renamed)), *run, names=names), original)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_predictor_s_unit_and_origin_mean_nothing(modsel, family):
    table = columns(3, family)
    run = (family, absorbing(family), "aic,bic,cv")
    original = scores(modsel, table, *run)
    for scale, shift in [(1e8, 0), (1e-8, 0), (1, 1e6)]:
        assert_same(scores(modsel, {**table, "u": table["u"] * scale + shift}, *run), original)


def test_threads_change_no_byte(modsel):
    models = [model for model in absorbing("gaussian") + NOT_ABSORBING if "df=" not in model]
    typed = [model.format(u="u", v="v", g="g") for model in models]
    run = ("rank", modsel.table(**columns(4)), *typed, "--folds", 4, "--nested", "--format", "json")
    outputs = {modsel.run(*run, "--threads", threads).stdout for threads in (1, 2, 5)}
    assert len(outputs) == 1
