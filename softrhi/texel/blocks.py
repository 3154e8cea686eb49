"""Sixteen pixels in memory.

A pixel is a few *words*: one for each channel, except that four 8-bit channels share one. An array
interleaves the words pixel by pixel. A block of a render target keeps each word's 16 lanes
together, so that it loads and stores without a shuffle.
"""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from softrhi.jit.emitter import DType
from softrhi.jit.flow import when
from softrhi.jit.lanes import I32, LANES, U8, Value, deinterleave, interleave, lift, select
from softrhi.jit.memory import Pointer, stack_array
from softrhi.state.formats import Format
from softrhi.texel.codec import narrow, storage_type, widen

ALL_CHANNELS = 0b1111


def _shares_word(format: Format) -> bool:
    return format.bits == (8, 8, 8, 8)


def _word_type(format: Format) -> DType:
    return I32 if _shares_word(format) else storage_type(format)


def _word_count(format: Format) -> int:
    return 1 if _shares_word(format) else format.channels


def unpack(format: Format, words: Sequence[Value]) -> list[Value]:
    """The code of each channel."""
    if not _shares_word(format):
        return [widen(format, word) for word in words]
    if format.is_signed:
        return [words[0] << (24 - shift) >> 24 for shift in range(0, 32, 8)]
    return [words[0] >> shift & 0xFF for shift in range(0, 32, 8)]


def pack(format: Format, codes: Sequence[Value]) -> list[Value]:
    if not _shares_word(format):
        return [narrow(format, code).splat() for code in codes]
    parts = [code & 0xFF if format.is_signed else code for code in codes]
    return [reduce(or_, (part << 8 * channel for channel, part in enumerate(parts))).splat()]


def load_run(format: Format, run: Pointer, pixels: Value | int) -> list[Value]:
    """The words of up to 16 consecutive pixels of an array. A short run goes through the stack."""
    address, count = run.address, _word_count(format)
    if isinstance(pixels, Value):
        padded = stack_array(U8, LANES * format.pixel_bytes)
        with when(pixels < LANES):
            padded.copy_from(run, pixels * format.pixel_bytes)
        address = select(pixels < LANES, padded.address, address)
    return deinterleave(Pointer(address, _word_type(format)).load(count * LANES), count)


def store_run(format: Format, run: Pointer, pixels: Value | int, words: Sequence[Value]) -> None:
    if not isinstance(pixels, Value):
        run.cast(words[0].dtype).store(interleave(words))
        return
    padded = stack_array(U8, LANES * format.pixel_bytes)
    store_run(
        format, Pointer(select(pixels < LANES, padded.address, run.address), U8), LANES, words
    )
    with when(pixels < LANES):
        run.copy_from(padded, pixels * format.pixel_bytes)


class Block:
    """One sample of a 4x4 block."""

    def __init__(self, format: Format, address: Value) -> None:
        self.format = format
        self.address = address
        first = Pointer(address, _word_type(format))
        self._planes = [first + word * LANES for word in range(_word_count(format))]

    def load(self) -> list[Value]:
        return [plane.load() for plane in self._planes]

    def store(self, words: Sequence[Value]) -> None:
        for plane, word in zip(self._planes, words, strict=True):
            plane.store(word)

    def codes(self) -> list[Value]:
        return unpack(self.format, self.load())

    def update(
        self, codes: Sequence[Value], covered: Value, write_mask: Value | int = ALL_CHANNELS
    ) -> None:
        """Store the covered lanes of the channels whose bits are set. The rest keep every bit."""
        old, new = self.load(), pack(self.format, codes)
        if isinstance(write_mask, Value) or write_mask != ALL_CHANNELS:
            new = self._masked(new, old, lift(write_mask, I32))
        self.store([select(covered, *choice) for choice in zip(new, old, strict=True)])

    def _masked(self, new: list[Value], old: list[Value], write_mask: Value) -> list[Value]:
        written = [write_mask >> channel & 1 != 0 for channel in range(self.format.channels)]
        if not _shares_word(self.format):
            return [select(*choice) for choice in zip(written, new, old, strict=True)]
        [bits] = pack(self.format, [select(channel, 0xFF, 0) for channel in written])
        return [new[0] & bits | old[0] & ~bits]
