"""The static blend-state table."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from softrhi.jit.memory import start_of, structure
from softrhi.limits import MAX_TARGETS
from softrhi.merger.rows import BLEND_ROW, blend_row
from softrhi.state.blend import BlendState, TargetBlend

_Record = structure(BLEND_ROW)


class Rows(NamedTuple):
    """One state's row of the table: a record for each target."""

    records: np.ndarray[Any, np.dtype[np.void]]
    address: int


@lru_cache(1024)
def _record(blend: TargetBlend) -> bytes:
    return bytes(_Record(*blend_row(blend)))


class BlendTable:
    """Each distinct blend state that a device has met, in the order that it met them.

    Every row is an array of its own, so running passes can hold its address while the table grows.
    """

    def __init__(self) -> None:
        self._rows: dict[BlendState, Rows] = {}

    def intern(self, state: BlendState) -> Rows:
        """The state's row, with one record for each target."""
        row = self._rows.get(state)
        if row is None:
            memory = bytearray().join(map(_record, state.targets))
            row = self._rows.setdefault(
                state, Rows(np.frombuffer(memory, BLEND_ROW), start_of(memory))
            )
        return row

    @property
    def array(self) -> np.ndarray[Any, np.dtype[np.void]]:
        """The whole table, of shape `(states, 8)`."""
        records = [self._rows[state].records for state in self]
        return np.array(records, BLEND_ROW).reshape(-1, MAX_TARGETS)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[BlendState]:
        return iter(list(self._rows))

    def __contains__(self, state: object) -> bool:
        return state in self._rows

    def __getitem__(self, row: int) -> BlendState:
        return list(self._rows)[row]

    def __repr__(self) -> str:
        return f"<BlendTable of {len(self)} states>"
