"""Gaps in an estimator's columns. The library fills those of the folds; the winner keeps this."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ._library import Kind, library
from ._table import Column, read_columns, texts

MISSING_LEVEL = "(missing)"
INDICATOR_SUFFIX = "_missing"


def accepts_nan(estimator: Any) -> bool:
    """A pipeline does if each step does, as far as one that imputes."""
    if steps := getattr(estimator, "steps", None):
        for _, step in steps:
            if step not in (None, "passthrough") and not accepts_nan(step):
                return False
            if type(step).__name__.endswith("Imputer"):
                break
        return True
    try:
        return bool(estimator.__sklearn_tags__().input_tags.allow_nan)
    except AttributeError:
        return False


def read_with_gaps(table: int) -> dict[str, Column]:
    """The columns of a learner's table, with NaN wherever the run filled in a number."""
    columns, rows = read_columns(table), library.modsel_table_rows(table)
    for position, name in enumerate(texts(library.modsel_table_column_name, table)):
        gaps = library.modsel_table_gaps(table, position)
        if gaps and not columns[name].levels:
            values = np.where(np.ctypeslib.as_array(gaps, (rows,)), np.nan, columns[name].values)
            columns[name] = replace(columns[name], stored=values)
    return columns


def blank_listed(column: Column, listed: Any) -> Column:
    """Makes the cells missing that the option `na_values` lists."""
    items = listed if isinstance(listed, list | tuple) else str(listed).split(",")
    words = {str(item) for item in items} - {"none"}
    codes: list[float] = [code for code, level in enumerate(column.levels) if level in words]
    for word in words if column.kind == Kind.NUMBER and not column.levels else ():
        with suppress(ValueError):
            codes.append(float(word))
    is_listed = np.isin(column.values, codes)
    if not is_listed.any():
        return column
    return replace(column, stored=np.where(is_listed, np.nan, column.values))


def _fill_of(column: Column, keeps_nan: bool) -> float:
    values = column.values
    if not column.levels:
        return np.nan if keeps_nan else float(np.nanmedian(values))
    if np.isnan(values).any():
        return (*column.levels, MISSING_LEVEL).index(MISSING_LEVEL)
    return int(np.bincount(values.astype(np.intp)).argmax())


class Imputation:
    """What fills each of the `predictors`, and which `indicators` go with them."""

    def __init__(
        self, predictors: Mapping[str, Column], indicators: Iterable[str], keeps_nan: bool
    ) -> None:
        self.fills = {name: _fill_of(column, keeps_nan) for name, column in predictors.items()}
        self.indicators = list(indicators)

    def apply(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        filled = dict(columns)
        for name, fill in self.fills.items():
            column = columns[name]
            gaps = np.isnan(column.values)
            if gaps.any():
                is_new = column.levels and fill == len(column.levels)
                levels = (*column.levels, MISSING_LEVEL) if is_new else column.levels
                filled[name] = Column(np.where(gaps, fill, column.values), levels, column.kind)
        for name in self.indicators:
            gaps = np.isnan(columns[name.removesuffix(INDICATOR_SUFFIX)].values)
            filled[name] = Column(gaps.astype(np.float64), (), Kind.NUMBER)
        return filled
