"""The table of built-in functions, but for those of textures.

A signature has a letter for each parameter, and one for the result. T is a scalar or a vector, V a
vector, M a matrix, and S their scalar. B and I are T's shape in bool and i32; b and u are one bool
and one u32.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from softrhi.jit.lanes import BOOL, F32, I32, U32
from softrhi.shader import library
from softrhi.shader.types import UINT, Numeric
from softrhi.shader.values import Typed
from softrhi.shader.wgsl import lanewise
from softrhi.shader.wgsl.nodes import (
    Expression,
    Function,
    convert,
    each_component,
    leaves,
    operation,
    refusal,
)
from softrhi.shader.wgsl.operators import fold_dot
from softrhi.shader.wgsl.types import Record, Type, common_dtype, converts, record


@dataclass(frozen=True)
class Builtin:
    signatures: str
    kinds: str
    emit: Function
    fold: Function | None = None
    is_exact: bool = False

    def __call__(self, name: str, arguments: Sequence[Expression]) -> Expression:
        for signature in self.signatures.split():
            if types := self._resolve(signature, [each.type for each in arguments]):
                operands = list(map(convert, arguments, types))
                return operation(types[-1], operands, self.emit, self.fold, is_exact=self.is_exact)
        raise refusal(f"apply `{name}` to", arguments)

    def _resolve(self, signature: str, given: Sequence[Type]) -> list[Numeric] | None:
        """The types of the parameters, and last that of the result."""
        letters = signature.replace(":", "")
        if len(given) != len(letters) - 1 or not all(isinstance(of, Numeric) for of in given):
            return None
        generic = (of.dtype for letter, of in zip(letters, given, strict=False) if letter in "TVMS")
        dtype, shape = common_dtype(generic, self.kinds), given[0].shape
        if dtype is None or len(shape) not in {"T": (0, 1), "V": (1,), "M": (2,)}[letters[0]]:
            return None
        whole, one = {"B": BOOL, "I": I32}, {"S": dtype, "b": BOOL, "u": U32}
        types = [
            Numeric(one[letter]) if letter in one else Numeric(whole.get(letter, dtype), shape)
            for letter in letters
        ]
        return types if all(map(converts, given, types)) else None


@dataclass(frozen=True)
class Fixed:
    """A function of just these types."""

    parameters: tuple[Numeric, ...]
    result: Numeric
    emit: Function

    def __call__(self, name: str, arguments: Sequence[Expression]) -> Expression:
        if len(arguments) != len(self.parameters):
            raise refusal(f"apply `{name}` to", arguments)
        return operation(self.result, list(map(convert, arguments, self.parameters)), self.emit)


def _each(
    count: int, emit: Function, fold: Function | None, kinds: str = "f", is_exact: bool = False
) -> Builtin:
    return Builtin("T" * count + ":T", kinds, emit, fold and each_component(fold), is_exact)


def _clamp(x: Any, low: Any, high: Any) -> Any:
    return min(max(x, low), high)


def _whole(rounding: Function) -> Function:
    return lambda x: math.copysign(rounding(x), x)


def _smoothstep(low: float, high: float, x: float) -> Any:
    t = _clamp((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def _length(x: Any) -> float:
    return math.hypot(*leaves(x))


def _cross(a: Any, b: Any) -> Any:
    return tuple(a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3))


def _word(x: int) -> int:
    return x & 0xFFFFFFFF


def _trailing_zeros(x: int) -> int:
    return (x & -x).bit_length() - 1 if x else 32


_minus, _over = each_component(operator.sub), each_component(operator.truediv)
_ELEMENTARY = "sin cos tan asin acos atan sinh cosh tanh exp exp2 log log2 sqrt radians degrees"

DERIVATIVES = {
    name + control: _each(1, emit, None)
    for name in ("dpdx", "dpdy", "fwidth")
    for control, emit in {
        "": getattr(library, name),
        "Fine": getattr(library, name),
        "Coarse": getattr(lanewise, f"{name}_coarse"),
    }.items()
}


def _only(function: Builtin, fits: Function) -> Function:
    """Narrow a function to the shapes of first argument that fit."""

    def call(name: str, arguments: Sequence[Expression]) -> Expression:
        result = function(name, arguments)
        if not fits(arguments[0].type.shape):
            raise refusal(f"apply `{name}` to", arguments)
        return result

    return call


def _transpose(name: str, arguments: Sequence[Expression]) -> Expression:
    if len(arguments) != 1 or len(getattr(of := arguments[0].type, "shape", ())) != 2:
        raise refusal(f"apply `{name}` to", arguments)
    turned = Numeric(of.dtype, of.shape[::-1])
    return operation(turned, arguments, library.transpose, lambda m: tuple(zip(*m, strict=True)))


@cache
def _pair_type(name: str, of: Numeric) -> Record:
    member, second = ("whole", of) if name == "modf" else ("exp", Numeric(I32, of.shape))
    return record(f"__{name}_result", {"fract": (of, {}), member: (second, {})})


def _split(name: str, arguments: Sequence[Expression]) -> Expression:
    """`modf` and `frexp`, which give a struct."""
    halves = getattr(lanewise, name)
    of = _each(1, halves, None)(name, arguments).type
    pair = _pair_type(name, of)

    def emit(x: Typed) -> Typed:
        return Typed(pair, tuple(part for half in halves(x) for part in half.parts))

    def fold(x: Any) -> Any:
        split = getattr(math, name)
        return tuple(zip(*map(split, x), strict=True)) if of.shape else split(x)

    return operation(pair, [convert(arguments[0], Numeric(F32, of.shape))], emit, fold)


FUNCTIONS: dict[str, Function] = {
    **{n: _each(1, getattr(library, n), getattr(math, n)) for n in _ELEMENTARY.split()},
    **{n: _each(1, getattr(lanewise, n), getattr(math, n)) for n in ("asinh", "acosh", "atanh")},
    "atan2": _each(2, library.atan2, math.atan2),
    "pow": _each(2, library.pow, math.pow),
    "inverseSqrt": _each(1, library.inversesqrt, lambda x: 1 / math.sqrt(x)),
    "abs": _each(1, library.abs, abs, "iuf", True),
    "sign": _each(1, library.sign, lambda x: (x > 0) - (x < 0), "if", True),
    "min": _each(2, lanewise.minimum, min, "iuf", True),
    "max": _each(2, lanewise.maximum, max, "iuf", True),
    "clamp": _each(3, library.clamp, _clamp, "iuf", True),
    "saturate": _each(1, library.saturate, lambda x: _clamp(x, 0, 1), "f", True),
    "floor": _each(1, library.floor, _whole(math.floor), "f", True),
    "ceil": _each(1, library.ceil, _whole(math.ceil), "f", True),
    "trunc": _each(1, library.trunc, _whole(math.trunc), "f", True),
    "round": _each(1, library.round, _whole(round), "f", True),
    "fract": _each(1, library.fract, lambda x: x - math.floor(x), "f", True),
    "step": _each(2, library.step, operator.le, "f", True),
    "smoothstep": _each(3, library.smoothstep, _smoothstep),
    "fma": _each(3, library.fma, lambda a, b, c: a * b + c),
    "mix": Builtin(
        "TTT:T VVS:V", "f", library.mix, each_component(lambda a, b, t: a + (b - a) * t)
    ),
    "ldexp": Builtin("TI:T", "f", lanewise.ldexp, each_component(math.ldexp), True),
    "modf": _split,
    "frexp": _split,
    "quantizeToF16": _each(1, lanewise.quantize_to_f16, None),
    "select": Builtin(
        "TTb:T VVB:V",
        "biuf",
        lambda no, yes, condition: library.select(condition, yes, no),
        each_component(lambda no, yes, condition: yes if condition else no),
        True,
    ),
    "all": Builtin("T:S", "b", library.all, lambda x: all(leaves(x)), True),
    "any": Builtin("T:S", "b", library.any, lambda x: any(leaves(x)), True),
    "dot": Builtin("VV:S", "iuf", library.dot, fold_dot),
    "cross": _only(Builtin("VV:V", "f", library.cross, _cross), lambda shape: shape == (3,)),
    "length": Builtin("T:S", "f", library.length, _length),
    "distance": Builtin("TT:S", "f", library.distance, lambda a, b: _length(_minus(a, b))),
    "normalize": Builtin("V:V", "f", library.normalize, lambda x: _over(x, _length(x))),
    "reflect": Builtin("VV:V", "f", library.reflect),
    "refract": Builtin("VVS:V", "f", library.refract),
    "faceForward": Builtin("VVV:V", "f", library.faceforward),
    "transpose": _transpose,
    "determinant": _only(
        Builtin("M:S", "f", lambda m: library.determinant(library.transpose(m))),
        lambda shape: shape[0] == shape[1],
    ),
    "countOneBits": _each(1, library.bit_count, lambda x: _word(x).bit_count(), "iu", True),
    "countLeadingZeros": _each(
        1, lanewise.count_leading_zeros, lambda x: 32 - _word(x).bit_length(), "iu", True
    ),
    "countTrailingZeros": _each(1, lanewise.count_trailing_zeros, _trailing_zeros, "iu", True),
    "firstLeadingBit": _each(
        1, lanewise.first_leading_bit, lambda x: max(x, ~x).bit_length() - 1, "iu", True
    ),
    "firstTrailingBit": _each(
        1, lanewise.first_trailing_bit, lambda x: (x & -x).bit_length() - 1, "iu", True
    ),
    "reverseBits": _each(1, lanewise.reverse_bits, None, "iu"),
    "extractBits": Builtin("Tuu:T", "iu", lanewise.extract_bits),
    "insertBits": Builtin("TTuu:T", "iu", lanewise.insert_bits),
    **{f"pack{name}": Fixed((p.type,), UINT, p.pack) for name, p in lanewise.PACKINGS.items()},
    **{
        f"unpack{name}": Fixed((UINT,), packing.type, packing.unpack)
        for name, packing in lanewise.PACKINGS.items()
        if not name.endswith("Clamp")
    },
    **{
        f"dot4{kind}8Packed": Fixed(
            (UINT, UINT), Numeric(dtype), lanewise.packed_dot(lanewise.PACKINGS[f"4x{kind}8"])
        )
        for kind, dtype in (("I", I32), ("U", U32))
    },
    **DERIVATIVES,
}
