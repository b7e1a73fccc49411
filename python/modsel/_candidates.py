"""Passes the models to the library, whatever form they take."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ._context import Context
from ._learner import Learner
from ._library import encode, library
from ._symbolic import Front, front_of, variable_names
from ._table import Table

Named = tuple[str | None, Any]


def flatten(models: Iterable[Any]) -> Iterator[Named]:
    """Flattens lists, and dicts of name to model."""
    for model in models:
        if isinstance(model, Mapping):
            yield from ((str(name), member) for name, member in model.items())
        elif isinstance(model, tuple) and len(model) == 2 and hasattr(model[1], "fit"):
            raise TypeError(f"to name an estimator, pass a dict: {{{model[0]!r}: estimator}}")
        elif isinstance(model, list | tuple):
            yield from flatten(model)
        else:
            yield None, model


class Candidates:
    def __init__(
        self,
        context: Context,
        models: Sequence[Named],
        files: Sequence[Any],
        table: Table | None,
        sklearn_config: dict[str, Any],
    ) -> None:
        self.handle = context.make("candidates", library.modsel_candidates_new)
        self.learners: dict[str, Learner] = {}
        self._context = context
        self._table = table
        self._sklearn_config = sklearn_config
        self._taken: set[str] = set()
        for name, model in models:
            self._add(name, model)
        for path in files:
            context.call(library.modsel_candidates_add_file, self.handle, encode(os.fspath(path)))

    def _add(self, name: str | None, model: Any) -> None:
        if isinstance(model, str):
            text = f"{name}: {model}" if name else model
            self._context.call(library.modsel_candidates_add, self.handle, encode(text))
        elif front := front_of(model):
            self._add_front(self._unique(name or front.dialect), front)
        elif hasattr(model, "fit") and hasattr(model, "predict") and not isinstance(model, type):
            self._add_learner(self._unique(name or " ".join(repr(model).split())), model)
        else:
            raise TypeError(
                "a model is text, a scikit-learn estimator, or a fitted PySR, pyoperon or gplearn "
                f"model; {model!r} is none of them"
            )

    def _unique(self, wanted: str) -> str:
        name, count = wanted, 1
        while name in self._taken:
            count += 1
            name = f"{wanted}_{count}"
        self._taken.add(name)
        return name

    def _add_front(self, stem: str, front: Front) -> None:
        variables = variable_names(front, self._table, self._context.options)
        for number, formula in enumerate(front.formulas(variables), 1):
            texts = map(encode, (f"{stem}:{number}", front.dialect, formula))
            self._context.call(library.modsel_candidates_import, self.handle, *texts)

    def _add_learner(self, name: str, estimator: Any) -> None:
        options = dict(self._context.options)
        for key in ("weights", "sigma", "group"):  # a learner needs the exact names of columns
            options[key] = self._table.find(options.get(key)) if self._table else None
        self.learners[name] = Learner(estimator, options, self._sklearn_config)
        callback = self.learners[name].callback()
        self.handle.keep_alive.append(callback)
        self._context.call(
            library.modsel_candidates_add_learner, self.handle, encode(name), callback, None, 0
        )
