"""Runs a request on a worker, and makes its result."""

import json
from typing import Any

import numpy as np

from ._candidates import Candidates
from ._errors import Error, Interrupted, ModelError
from ._learner import FittedEstimator, Learner, sklearn_config
from ._library import NOTE, Handle, library
from ._model import Model
from ._output import Output
from ._request import FILE_FORMATS, Request
from ._result import Result, Winner
from ._table import Table, is_path
from ._worker import Worker


class Job:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.context = request.context
        self.sklearn_config = sklearn_config()

    def _prepare(self) -> None:
        context = self.context
        data, test, names = self.request.data, self.request.test, self.request.columns
        self.table = None if data is None else Table(context, data, names)
        if is_path(test):
            names = None  # it is read with the options of the data's file, if any
        self.test_table = None if test is None else Table(context, test, names)
        if self.test_table:
            library.modsel_context_set_test_table(context, self.test_table.handle)
        if self.table:
            for name, values in self.request.added.items():
                self.table.add(context, name, values)
        self.candidates = Candidates(
            context, self.request.models, self.request.model_files, self.table, self.sklearn_config
        )
        if self.request.command == "study":  # it measures predictions against the true means
            for learner in self.candidates.learners.values():
                learner.metric = None

    def _call(self, command: str) -> Handle:
        has_models = command != "split" or self.request.models or self.request.model_files
        inputs = [self.table and self.table.handle, self.candidates.handle if has_models else None]
        handle = self.context.make("result", getattr(library, f"modsel_{command}"), *inputs)
        handle.keep_alive += [*inputs, self.test_table, self.context]
        return handle

    def _document(self, handle: Handle) -> Any:
        return json.loads(self.context.collect(library.modsel_result_write, handle, b"json"))

    def _refit(self, learner: Learner, handle: Handle) -> FittedEstimator:
        """The split tells which rows the run dropped, and which the user set apart."""
        assert self.table
        library.modsel_context_on_note(self.context, NOTE(), None)
        unused = (None, "test") if "train_column" in self.context.options else (None,)
        parts = self._document(self._call("split"))["assignment"]
        rows = np.array([part not in unused for part in parts])
        return learner.refit(self.table, rows, self._document(handle)["data"])

    def _winner(self, handle: Handle, selected: str | None) -> Winner:
        """Made at once, since the columns are borrowed and their owner may change them later."""
        learner = self.candidates.learners.get(selected or "")
        refits = self.context.options.get("final", "refit") == "refit"
        try:
            if learner and refits and self.request.command in ("rank", "fit"):
                return self._refit(learner, handle)
            return Model(self.context.make("model", library.modsel_result_model, handle))
        except Error as error:
            return type(error)(*error.args)
        except Exception as error:
            return ModelError(f"{selected} cannot be fitted to all the rows: {error!r}")
        except KeyboardInterrupt:
            return ModelError(f"the last fit of {selected} was interrupted")

    def _work(self) -> Result:
        self._prepare()
        handle = self._call(self.request.command)
        name = library.modsel_result_selected(handle)
        selected = name.decode() if name else None
        if selected is None and self.request.command in ("rank", "fit"):
            self.context.notes.append("no model could be ranked; the result says why")
        winner = self._winner(handle, selected)
        level = self.context.options.get("level")
        return Result(
            selected, Output(handle), winner, self.request.format, self.request.columns, level
        )

    def run(self) -> Result:
        worker: Worker[Result] = Worker(self.context, self.request.quiet, self.request.progress)
        result = worker.run(self._work)
        if worker.interrupted:
            interruption = Interrupted("what was found so far is this exception's `result`")
            interruption.result = result
            raise interruption
        for name, path in self.request.files.items():
            if format := FILE_FORMATS[name]:
                result._output.save(format, path)
            else:
                result.save(path)
        return result
