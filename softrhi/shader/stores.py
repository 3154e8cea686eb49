"""Memory that a shader changes. An access that would pass the end gives zeros, or is dropped."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from softrhi.jit import flow, memory
from softrhi.jit.lanes import I32, LANES, U32, Value, bitmask, constant, lane_index, maximum, select
from softrhi.jit.memory import Pointer


class Words:
    """A buffer. Its first word is readable even if it is empty."""

    pitch = 1  # from one of a lane's words to its next

    def __init__(self, start: Pointer, size: Value) -> None:
        self._start, self._size = Pointer(start.address, U32), size

    def _within(self, word: Value, offsets: Sequence[int]) -> Value:
        return word.view(U32) < maximum(self._size - max(offsets), 0).view(U32)

    def _place(self, word: Value) -> Value:
        return word.view(I32).splat()

    def load(self, word: Value, offsets: Sequence[int]) -> list[Value]:
        within = self._within(word, offsets)
        places = (self._place(select(within, word + offset, 0)) for offset in offsets)
        return [select(within, self._start.gather(place), 0) for place in places]

    def store(
        self, word: Value, offsets: Sequence[int], values: Sequence[Value], mask: Value
    ) -> None:
        """A lane at a time, so that the last one wins on every CPU."""
        with self._each_lane(word, offsets, values, mask) as (target, cells, _):
            for offset, cell in zip(offsets, cells, strict=True):
                target[offset * self.pitch] = cell[0]

    def update(self, operation: str, word: Value, value: Value, mask: Value) -> Value:
        """Atomically. Gives the old words, or zeros."""
        old = memory.stack_array(U32, LANES)
        old.store(constant(0, U32).splat())
        with self._each_lane(word, [0], [value], mask) as (target, (cell,), lane):
            old[lane] = target.fetch_update(operation, cell[0])
        return old.load()

    @contextmanager
    def _each_lane(
        self, word: Value, offsets: Sequence[int], values: Sequence[Value], mask: Value
    ) -> Iterator[tuple[Pointer, list[Pointer], Value]]:
        """Run the block with a lane's word, its values and its number."""
        columns = [self._place(word).view(U32), *(value.splat() for value in values)]
        table = memory.stack_array(U32, LANES * len(columns))
        for number, column in enumerate(columns):
            (table + number * LANES).store(column)
        with flow.each_set_bit(bitmask(mask & self._within(word, offsets))) as lane:
            place, *cells = (table + lane + number * LANES for number in range(len(columns)))
            yield self._start + place[0], cells, lane


class LocalWords(Words):
    """Each word is a whole vector, so an index that all lanes share is one load or store."""

    pitch = LANES

    def __init__(self, size: int) -> None:
        super().__init__(memory.stack_array(U32, size * LANES), constant(size, I32))

    def clear(self) -> None:
        with flow.count_up(0, self._size) as word:
            (self._start + word * LANES).store(constant(0, U32).splat())

    def _place(self, word: Value) -> Value:
        return word.view(I32) * LANES + lane_index()

    def _vectors(self, word: Value, within: Value, offsets: Sequence[int]) -> list[Pointer]:
        first = self._start + select(within, word.view(I32), 0) * LANES
        return [first + offset * LANES for offset in offsets]

    def load(self, word: Value, offsets: Sequence[int]) -> list[Value]:
        if word.lanes > 1:
            return super().load(word, offsets)
        within = self._within(word, offsets)
        return [select(within, at.load(), 0) for at in self._vectors(word, within, offsets)]

    def store(
        self, word: Value, offsets: Sequence[int], values: Sequence[Value], mask: Value
    ) -> None:
        if word.lanes > 1:
            super().store(word, offsets, values, mask)
            return
        within = self._within(word, offsets)
        for at, value in zip(self._vectors(word, within, offsets), values, strict=True):
            at.store(select(mask & within, value, at.load()))
