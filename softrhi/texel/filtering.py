"""Filtering within one level: address modes, the nearest texel, and bilinear weights.

Positions are rounded to 1/256 of a texel, as on GPUs. That also absorbs the rounding error of
interpolated coordinates, so a texture drawn 1:1 gives back its texels.

Address modes move the position, not each texel's index. It is clamped last, as a float, so that no
coordinate, NaN included, leads outside the level or into an undefined conversion.
"""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import NamedTuple

from softrhi.jit.flow import Variable, branch, loop
from softrhi.jit.lanes import (
    F32,
    I16,
    I32,
    LANES,
    U16,
    U32,
    Value,
    all_lanes,
    any_lane,
    clamp,
    constant,
    deinterleave,
    floor,
    fma,
    intrinsic,
    lift,
    maximum,
    minimum,
    round_to_integer,
    select,
)
from softrhi.state.formats import Encoding, Format
from softrhi.state.sampler import AddressMode
from softrhi.texel.fetch import Texels, Words
from softrhi.texel.layout import Level, has_linear_bytes

FRACTION_BITS = 8
STEPS = 1 << FRACTION_BITS

Color = list[Value]  # one value for each stored channel
Test = Callable[[Color], Color] | None  # applied to each texel before it is filtered


class Position(NamedTuple):
    """Where a sample lies along one axis."""

    texel: Value
    fraction: Value  # of the way to the next texel, in steps
    outside: Value | None  # the border's weight, if there is a border


def locate(
    coordinate: Value,
    size: Value,
    mode: AddressMode | None,
    linear: Value | bool,
    offset: Value | None = None,
) -> Position:
    """A lane that is not `linear` lands on the centre of the texel that it is in.

    A cube's faces have no address mode: a footprint reaches into the apron.
    """
    texels = size.to(F32)
    shift = None if offset is None else offset.to(F32)
    if shift is not None and mode in (AddressMode.REPEAT, AddressMode.MIRROR_REPEAT):
        coordinate, shift = coordinate + shift / texels, None
    if mode == AddressMode.REPEAT:
        coordinate = coordinate - floor(coordinate)
    elif mode == AddressMode.MIRROR_REPEAT:
        coordinate = fma(intrinsic("rint", coordinate * 0.5), -2.0, coordinate)
    scaled = coordinate * texels if shift is None else floor(coordinate * texels) + shift
    if linear is False and mode not in (AddressMode.MIRROR_REPEAT, AddressMode.CLAMP_TO_BORDER):
        return Position(clamp(scaled, 0, texels - 1).to(I32), constant(0, I32), None)
    last = (texels - 1) * STEPS

    def choose(if_linear: Value | float, if_nearest: Value | float) -> Value | float:
        if isinstance(linear, Value):
            return select(linear, if_linear, if_nearest)
        return if_linear if linear else if_nearest

    between = fma(coordinate, texels * STEPS, ((0.0 if shift is None else shift) - 0.5) * STEPS)
    steps = lift(choose(between, floor(scaled) * STEPS), F32)
    if mode == AddressMode.MIRROR_REPEAT:
        steps = maximum(steps, -STEPS - steps)
    apron = choose(STEPS / 2, 0.0) if mode in (AddressMode.REPEAT, None) else 0.0
    inside = clamp(steps, 0.0 - apron, last + apron)
    outside = None
    if mode == AddressMode.CLAMP_TO_BORDER:
        outside = intrinsic("rint", minimum(abs(steps - inside), STEPS)) * (1 / STEPS)
    fixed = round_to_integer(inside)
    return Position(fixed >> FRACTION_BITS, fixed & STEPS - 1, outside)


def mix(format: Format, start: Color, end: Color, weight: Value) -> Color:
    """Interpolate, for a weight below 1. A weight of 0, or equal ends, give `start` exactly."""
    pairs = zip(start, end, strict=True)
    if format.is_normalized:
        return [fma(b - a, weight, a) for a, b in pairs]
    # Floats may be infinite, or so large that their difference is.
    return [select((weight == 0) | (a == b), a, fma(b, weight, a * (1 - weight))) for a, b in pairs]


class Step(NamedTuple):
    color: Color
    weight: Value  # against all the steps before it; 0 in lanes that did not ask for this one
    more: Value  # the lanes that ask for another


def accumulate(format: Format, step: Callable[[Value], Step]) -> Color:
    """Mix steps 0, 1, ... in a run-time loop. Unlike a weighted sum, it keeps a constant exact."""
    counter = Variable(constant(0, I32))
    totals = [Variable(constant(0, F32).splat()) for _ in range(format.channels)]
    with loop() as leave_if:
        number = counter.value
        color, weight, more = step(number)
        del totals[len(color) :]
        mixed = mix(format, [total.value for total in totals], color, weight)
        for total, first, later in zip(totals, color, mixed, strict=True):
            total.value = select(number == 0, first, later)
        counter.value = number + 1
        leave_if(~any_lane(more))
    return [total.value for total in totals]


def as_weight(fraction: Value) -> Value:
    return fraction.to(F32) * (1 / STEPS)


def nearest(texels: Texels, level: Level, x: Value, y: Value, test: Test) -> Color:
    return (test or list)(texels.fetch(level, x, y))


def bilinear(
    texels: Texels, level: Level, x: Position, y: Position, test: Test, rounds: bool
) -> Color:
    """Filter the four texels round a position, or the outcomes of a test on each."""
    format = texels.format
    if has_linear_bytes(format) and test is None:
        stacked = texels.stacked_footprint(level, x.texel, y.texel)
        filter = _bilinear_codes if rounds else _bilinear_bytes
        return filter(stacked, format.channels, x.fraction.splat(), y.fraction.splat())
    runs = texels.square(level, x.texel, y.texel, 2)

    def filtered() -> Color:
        corners = [[(test or list)(texels.decode(run, n)) for n in (0, 1)] for run in runs]
        upper, lower = (mix(format, a, b, as_weight(x.fraction)) for a, b in corners)
        return mix(format, upper, lower, as_weight(y.fraction))

    if format.encoding is not Encoding.SRGB or test or level.pitch.lanes > 1:
        return filtered()

    # Decoding twelve codes is most of the work, and drawn images are mostly areas of one colour.
    first, *others = (word for run in runs for word in run)
    only = first.shuffle([0] * LANES)
    differences = reduce(or_, (word ^ only for word in others), first ^ only)

    def uneven() -> Color:
        on_centres = all_lanes(x.fraction | y.fraction == 0)
        return branch(on_centres, lambda: texels.decode(runs[0], 0), filtered)

    return branch(all_lanes(differences == 0), lambda: texels.look_up(first.lane(0)), uneven)


# The four weights of `_bilinear_bytes` add up to this. It fits an int16, and its factor of 3 lets
# one multiplication give code / 255 correctly rounded for every code, which 1 / 255 does not.
_UNIT = 3 << 13


def _bilinear_bytes(stacked: Words, channels: int, across: Value, down: Value) -> Color:
    """Filter 8-bit codes as integers. A lane holds an upper and a lower number, 16 bits each."""
    below = down * (_UNIT // STEPS)
    rows = (below << 16 | _UNIT - below).view(U16)
    share = (across << 24 | across << 8).view(U16)
    right = (rows.to(U32) * share.to(U32) >> 16).to(U16)
    left = rows - right

    return [
        (_dot(first, left) + _dot(second, right)).to(F32) * (1 / (255 * _UNIT))
        for first, second in _columns(stacked, channels)
    ]


def _bilinear_codes(stacked: Words, channels: int, across: Value, down: Value) -> Color:
    """The same in 8 bits, as llvmpipe does it: each row is rounded to a code, and then the result.

    Ties go up, as in the llvmpipe that made most golden images. But at the centre of four texels
    every other result is a tie, and a mip chain would brighten. There they go to an even distance
    from the first texel, as they do everywhere in newer versions.
    """
    right = (across << 16 | across).view(U16)
    shares = down << 16 | STEPS - down
    is_centre = ((across == STEPS // 2) & (down == STEPS // 2)).to(I32)

    def rounded(steps: Value, start: Value, to_even: Value) -> Value:
        goes_down = ~(steps >> FRACTION_BITS ^ start) & to_even
        return steps + STEPS // 2 - goes_down >> FRACTION_BITS

    def filtered(first: Value, second: Value) -> Value:
        both = (is_centre << 16 | is_centre).view(U16)
        rows = rounded(first * (STEPS - right) + second * right, first, both)
        return _from_code(rounded(_dot(rows, shares), rows.view(I32), is_centre).to(F32))

    return [filtered(*columns) for columns in _columns(stacked, channels)]


def mix_codes(start: Color, end: Color, weight: Value) -> Color:
    """Move by a whole number of 8-bit codes."""

    def one(*ends: Value) -> Value:
        a, b = (intrinsic("rint", each * 255) for each in ends)
        return _from_code(a + intrinsic("rint", (b - a) * weight))

    return list(map(one, start, end))


def _from_code(code: Value) -> Value:
    return code * _UNIT * (1 / (255 * _UNIT))


def _columns(stacked: Words, channels: int) -> list[tuple[Value, Value]]:
    """Each channel's left and right codes."""

    def column(byte: int) -> Value:
        both = stacked[byte // 2].view(U16)
        return both >> 8 if byte % 2 else both & 0xFF

    return [(column(channel), column(channels + channel)) for channel in range(channels)]


def _dot(a: Value, b: Value) -> Value:
    """The dot product of each lane's two int16. One instruction on x86."""
    even, odd = deinterleave(a.view(I16).to(I32) * b.view(I16).to(I32), 2)
    return even + odd
