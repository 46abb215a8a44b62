"""What a call gives."""

from __future__ import annotations

import json
from typing import Any

from ._native import Outcome


class Row(dict[str, Any]):
    """The columns of the command's CSV, as keys and as attributes. Inputs and outputs are floats."""

    def __getattr__(self, column: str) -> Any:
        if column not in self:
            raise AttributeError(f"there is no column {column}, but only {', '.join(self)}")
        return self[column]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Result(list[Row]):
    """A row for each subject or bound. It prints as the command does, and has the attributes of its only row."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(map(Row, outcome.rows(bits_as_text=False)))
        self._outcome = outcome

    @property
    def bits(self) -> list[Row]:
        """The same rows with inputs and outputs as bits, which keep the payload of a NaN."""
        return [Row(row) for row in self._outcome.rows(bits_as_text=True)]

    @property
    def listed(self) -> list[Row]:
        """The inputs that a sweep lists for `worst` or `list`, worst first."""
        return [Row(row) for row in self._outcome.listed()]

    @property
    def records(self) -> list[dict[str, Any]]:
        """The records of a sweep or a search, as `out` stores them."""
        return [json.loads(record) for record in self._outcome.records]

    def __getattr__(self, column: str) -> Any:
        if column.startswith("_") or len(self) != 1:
            raise AttributeError(f"{column}: this result has {len(self)} rows; take one, as in result[0].{column}")
        return getattr(self[0], column)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(self[0] if len(self) == 1 else ())]

    def __repr__(self) -> str:
        return self._outcome.text.rstrip()

    def _repr_html_(self) -> str:
        return self._outcome.html()
