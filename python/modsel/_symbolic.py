"""The formulas inside a fitted PySR, pyoperon or gplearn model."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._context import as_list
from ._errors import UsageError
from ._table import Table

# Enough for the smallest single-precision weight that matters.
OPERON_DECIMALS = 30

_NOT_PREDICTORS = ("response", "weights", "sigma", "offset", "group", "fold_column", "train_column")


@dataclass(frozen=True)
class Front:  # a Pareto front of formulas
    dialect: str
    indexed: list[str]  # the tool's own names for its variables, in order
    names: list[str]  # the names that it recorded, if any
    formulas: Callable[[Sequence[str]], list[str]]  # with the variables spelt in this way
    selected: Sequence[str] = ()  # those of `names` that the tool kept, if it dropped some


def _gplearn_formula(nodes: Iterator[Any], names: Sequence[str]) -> str:
    """Its own printer keeps only three decimals."""
    node = next(nodes)
    if hasattr(node, "arity"):
        operands = [_gplearn_formula(nodes, names) for _ in range(node.arity)]
        return f"{node.name}({', '.join(operands)})"
    return repr(float(node)) if isinstance(node, float) else names[node]


def _pysr_formulas(tool: Any, own: Sequence[str], names: Sequence[str]) -> list[str]:
    if isinstance(tool.equations_, list):
        raise UsageError("this PySR model has several outputs, and a run has one response")
    spelt = dict(zip(own, names, strict=True))
    return [
        re.sub(r"(?<![\w.])[^\W\d]\w*", lambda word: spelt.get(word[0], word[0]), str(formula))
        for formula in tool.equations_["equation"]
    ]


def _numbered(count: int, first: int) -> list[str]:
    return [f"x{position + first}" for position in range(count)]


def _pysr_front(tool: Any, recorded: list[str]) -> Front:
    """After `select_k_features` it records the names of the kept columns alone, and so x1, x2 may
    be what is left of x0, x1, x2. Its mask, which older versions store as indices, tells."""
    names = recorded
    if getattr(tool, "selection_mask_", None) is not None:
        mask = np.asarray(tool.selection_mask_)
        kept = np.flatnonzero(mask) if mask.dtype == bool else mask
        count = len(mask) if mask.dtype == bool else int(mask.max()) + 1
        for first in (0, 1):
            if recorded == [f"x{position + first}" for position in kept]:
                names = _numbered(count, first)
    return Front(
        "pysr",
        _numbered(len(names), 0),
        names,
        lambda spelt: _pysr_formulas(tool, names, spelt),
        recorded if len(recorded) < len(names) else (),
    )


def front_of(tool: Any) -> Front | None:
    """None for anything but a fitted model of these tools."""
    given = getattr(tool, "feature_names_in_", getattr(tool, "feature_names", None))
    names = [str(name) for name in as_list(given)]
    if getattr(tool, "equations_", None) is not None:
        return _pysr_front(tool, names)
    if getattr(tool, "pareto_front_", None) and hasattr(tool, "get_model_string"):
        indexed = [f"X{position + 1}" for position in range(len(tool.variables_))]
        return Front(
            "operon",
            indexed,
            names,
            lambda spelt: [
                tool.get_model_string(member["tree"], OPERON_DECIMALS, list(spelt))
                for member in tool.pareto_front_
            ],
        )
    if hasattr(getattr(tool, "_program", None), "program"):
        indexed = [f"X{position}" for position in range(tool._program.n_features)]
        return Front(
            "gplearn",
            indexed,
            names,
            lambda spelt: [_gplearn_formula(iter(tool._program.program), spelt)],
        )
    return None


def _name_list(value: Any) -> list[str]:
    items = value.split(",") if isinstance(value, str) else as_list(value)
    return [str(item).strip(" `") for item in items]


def variable_names(front: Front, table: Table | None, options: Mapping[str, Any]) -> list[str]:
    """How to write each variable, so the library need not guess if x1 is a name or an index."""
    columns = table.names if table else []
    variables = _name_list(options.get("variables"))
    # A table too narrow for all that the tool saw can hold only the columns that it kept.
    if (
        front.selected
        and not variables
        and {*front.selected} <= {*columns}
        and len(columns) <= len(front.names)
    ):
        return [f"`{name}`" for name in front.names]
    # Where the table has no such columns, x1, x2, ... count from 1.
    if front.names == _numbered(len(front.names), 1) and set(front.names).isdisjoint(columns):
        front = replace(front, names=[])
    if front.names and front.names != front.indexed:
        if variables and variables != front.names:
            raise UsageError(
                f"the {front.dialect} model was fitted to {', '.join(front.names)}, which "
                "variables= contradicts"
            )
        return front.indexed if variables else [f"`{name}`" for name in front.names]
    present = [name for name in columns if name in front.indexed]
    by_name = set(present) == set(front.names) if front.names else present == front.indexed
    if variables or by_name:
        return front.indexed
    named = [options.get(key) for key in _NOT_PREDICTORS] + _name_list(options.get("drop"))
    left_out = {table.find(name) for name in named if table}
    predictors = [name for name in columns if name not in left_out]
    knows_response = "response" in options
    clashes = not set(front.indexed).isdisjoint(columns)
    # Without y=, the response is on some model's left side, and still among these.
    if len(predictors) != len(front.indexed) + (not knows_response) or clashes > knows_response:
        raise UsageError(
            f"the {front.dialect} model was fitted to {len(front.indexed)} columns without names; "
            "list them in variables="
        )
    return [f"`{name}`" for name in predictors] if clashes else front.indexed
