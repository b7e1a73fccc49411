"""The expressions that `fit` prints must compute, in Python and in C, what modsel computed."""

import os
import random
import re
import subprocess

import numpy as np
import pytest

# Every operator, with its operand kept inside its domain.
NAMES_BY_FORM = {
    "NAME(tanh(@))": "exp expm1 square cube sin cos tan atan sinh cosh asinh erf erfc",
    "NAME(@)": "abs sign cbrt logistic relu round sqrtabs gomea_log gplearn_log gplearn_inv -",
    "NAME(0.37 + @)": "floor ceil sinc",
    "NAME(2 + sin(@))": "log log10 log2 log1p sqrt inv gamma logabs acosh",
    "NAME(cos(@)/2)": "asin acos atanh",
    "NAME(@, @)": "min max aq cond gplearn_div gomea_div",
    "NAME(@, -0.77)": "mod",
    "NAME(gplearn_inv(@))": "gomea_log gplearn_log gplearn_inv",
    "NAME(@, 0.77 + gplearn_log(@))": "gplearn_div gomea_div mod",
    "(@ NAME @)": "< <= > >= == != + - *",
    "(NAME)": "@/(2+cos(@)) (2+sin(@))^cos(@) powabs(@,1/2) (-2)^2 -2^2 1/2 pi",
}
FORMS = [
    form.replace("NAME", name) for form, names in NAMES_BY_FORM.items() for name in names.split()
]
COLUMNS = {"u": [-2.1, 5e-4, 3.2, 1.4, -0.6, 0.0], "v": [1.3, -4.1, 0.0, 1.4, 0.27, -1.1]}
Y = np.array([1, 2, 3, 4, 5, 7.0])


def formulas():
    """Each form, on operands that are leaves or other forms."""
    draw = random.Random(1)

    def filled(form, depth):
        def operand(_):
            if depth > 0 and draw.random() < 0.5:
                return filled(draw.choice(FORMS), depth - 1)
            return draw.choice(["u", "v", "u", "v", "3", "-0.3", "u - v", "-u"]).join("()")

        return re.sub("@", operand, form)

    for first in range(6):
        terms = (f"atan({filled(form, 1)})" for form in 2 * FORMS[first::6])
        yield "y = a + b*u - " + " + ".join(terms)


@pytest.fixture
def fitted(modsel):
    data = modsel.table(**COLUMNS, y=Y)
    return [modsel.json("fit", data, formula, "--by", "aic")["models"][0] for formula in formulas()]


def test_python_and_c_give_the_fitted_values(modsel, fitted):
    calls = "".join(f'printf("%.17g\\n", {model["expressions"]["c"]});\n' for model in fitted)
    program = (
        "#include <math.h>\n#include <stdio.h>\n"
        f'int main(void) {{ for (double u, v; scanf("%lf %lf", &u, &v) == 2;) {{ {calls} }} }}\n'
    )
    (modsel.folder / "p.c").write_text(program)
    compiler = os.environ.get("CC", "cc").split()
    subprocess.run([*compiler, "-std=c11", "p.c", "-lm", "-o", "p"], cwd=modsel.folder, check=True)
    rows = "".join(f"{u} {v}\n" for u, v in zip(*COLUMNS.values(), strict=True))
    printed = subprocess.check_output([modsel.folder / "p"], input=rows, text=True)
    by_c = np.array(printed.split(), dtype=float).reshape(len(Y), -1).T

    names = {"np": np} | {name: np.array(values) for name, values in COLUMNS.items()}
    for model, c_values in zip(fitted, by_c, strict=True):
        with np.errstate(all="ignore"):
            python_values = eval(model["expressions"]["python"], names)
        assert python_values == pytest.approx(c_values, rel=1e-10, abs=1e-10)
        assert np.sum((Y - c_values) ** 2) == pytest.approx(model["rss"], rel=1e-9)
