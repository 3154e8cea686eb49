"""What Python's operators, indexing and standard functions mean on a shader's values."""

import ast
import builtins
import contextlib
import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from softrhi.jit.lanes import F32, I32, U32
from softrhi.shader import access, library, operators, resources
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.python.constants import MAX_INTEGER_BITS, as_value, check_size
from softrhi.shader.types import INT, UINT, Numeric, Static
from softrhi.shader.values import Typed, cast, construct, known, members, numeric, type_of


def _bit_and(a: object, b: object) -> Typed:
    """`x & 0xFFFFFFFF` is how Python spells a conversion to uint."""
    result = operators.bit_and(a, b)
    if UINT in (type_of(a), type_of(b)):
        return Typed(Numeric(U32, numeric(result).shape), cast(result, U32))
    return result


def _positive(value: object) -> object:
    numeric(value)
    return value


# How each operator is computed on constants, and at run time.
OPERATORS: dict[type, tuple[Callable[..., Any], Callable[..., object]]] = {
    ast.Add: (operator.add, operators.add),
    ast.Sub: (operator.sub, operators.subtract),
    ast.Mult: (operator.mul, operators.multiply),
    ast.Div: (operator.truediv, operators.divide),
    ast.FloorDiv: (operator.floordiv, operators.floor_divide),
    ast.Mod: (operator.mod, operators.modulo),
    ast.Pow: (operator.pow, operators.power),
    ast.MatMult: (operator.matmul, operators.matrix_product),
    ast.BitAnd: (operator.and_, _bit_and),
    ast.BitOr: (operator.or_, operators.bit_or),
    ast.BitXor: (operator.xor, operators.bit_xor),
    ast.LShift: (operator.lshift, operators.shift_left),
    ast.RShift: (operator.rshift, operators.shift_right),
    ast.USub: (operator.neg, operators.negate),
    ast.UAdd: (operator.pos, _positive),
    ast.Invert: (operator.invert, operators.invert),
    ast.Lt: (operator.lt, operators.less),
    ast.LtE: (operator.le, operators.less_equal),
    ast.Gt: (operator.gt, operators.greater),
    ast.GtE: (operator.ge, operators.greater_equal),
    ast.Eq: (operator.eq, operators.equal),
    ast.NotEq: (operator.ne, operators.not_equal),
}


def is_static(value: object) -> bool:
    return all(map(is_static, value)) if isinstance(value, tuple) else not isinstance(value, Typed)


def fold(function: Callable[..., Any], arguments: Sequence[Any]) -> object | None:
    """Python's own result on constants. Where Python would raise, the run-time rule decides."""
    if not all(map(is_static, arguments)):
        return None
    growing = function in (operator.pow, operator.lshift, pow)
    with contextlib.suppress(Exception):
        if growing and isinstance(arguments[-1], int) and arguments[-1] > MAX_INTEGER_BITS:
            return None
        result = function(*arguments)
        return None if isinstance(result, complex) else as_value(result)
    return None


def operate(kind: type, *operands: Any) -> object:
    if kind in (ast.Is, ast.IsNot):
        if not is_static(operands) and not any(isinstance(type_of(x), Static) for x in operands):
            raise Mistake("`is` cannot compare run-time values; use `==`")
        return (operands[0] is operands[1]) == (kind is ast.Is)
    if kind in (ast.In, ast.NotIn):
        found = fold(operator.contains, operands[::-1])
        if found is None:
            found = library.any(tuple(operate(ast.Eq, operands[0], x) for x in items(operands[1])))
        return found if kind is ast.In else operate(ast.Eq, found, False)
    on_constants, at_run_time = OPERATORS[kind]
    sequences = [each for each in operands if isinstance(each, tuple)]
    if kind is ast.Add and len(sequences) == 2:
        check_size(len(sequences[0]) + len(sequences[1]))
        return sequences[0] + sequences[1]
    if kind is ast.Mult and sequences and (counts := [n for n in operands if isinstance(n, int)]):
        check_size(len(sequences[0]) * counts[0])
        return sequences[0] * counts[0]
    if (result := fold(on_constants, operands)) is not None:
        return result
    return at_run_time(*operands)


class Range:
    """A `range` whose bounds may be known only at run time."""

    def __init__(self, *bounds: object) -> None:
        if not 1 <= len(bounds) <= 3:
            raise Mistake(f"range takes 1 to 3 arguments, not {len(bounds)}")
        for of in map(type_of, bounds):
            if of not in (INT, UINT):
                raise Mistake(f"range takes integers, not {of}")
        self.start, self.stop, self.step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
        if known(self.step) == 0:
            raise Mistake("the step of a range must not be zero")

    def iterations(self) -> object:
        """As a uint, which holds the distance between any two bounds."""
        bounds = (self.start, self.stop, self.step)
        if (constant := fold(range, [known(each) for each in bounds])) is not None:
            return construct(UINT, len(constant))  # type: ignore[arg-type]
        rising = operate(ast.Gt, self.step, 0)
        low, high = _pick(rising, self.start, self.stop), _pick(rising, self.stop, self.start)
        count: object = construct(UINT, operate(ast.Sub, high, low))
        if known(self.step) not in (1, -1):
            stride = construct(UINT, _pick(rising, self.step, operate(ast.USub, self.step)))
            count = operators.add(operators.floor_divide(operators.subtract(count, 1), stride), 1)
        empty = operate(ast.BitOr, operate(ast.GtE, low, high), operate(ast.Eq, self.step, 0))
        return operators.select(empty, 0, count)

    def at(self, iteration: object) -> Typed:
        of = UINT if type_of(self.start) == UINT else INT
        offset = iteration if known(self.step) == 1 else operators.multiply(iteration, self.step)
        return construct(
            of, offset if known(self.start) == 0 else operators.add(offset, self.start)
        )


def _pick(condition: object, if_true: object, if_false: object) -> object:
    if isinstance(condition, bool):
        return if_true if condition else if_false
    return operators.select(condition, if_true, if_false)


def items(value: object) -> Sequence[object]:
    """What iterating over a value gives, when their number is known while compiling."""
    if isinstance(value, Range):
        bounds = [known(each) for each in (value.start, value.stop, value.step)]
        if None in bounds:
            raise Mistake("this range needs constant bounds; only a `for` statement takes others")
        value = range(*map(int, bounds))  # type: ignore[arg-type]
    if isinstance(value, range | dict | str):
        check_size(len(value))
        return [as_value(each) for each in value]
    return members(value)


def length(value: object) -> object:
    return value.length() if isinstance(value, resources.Buffer) else len(items(value))


def _from_start(value: object, index: object) -> object:
    """A negative index counts from the end."""
    number = known(index)
    if type_of(index) != INT or (number is not None and number >= 0):
        return index
    if number is not None:
        return operate(ast.Add, number, length(value))
    return operators.select(operators.less(index, 0), operators.add(index, length(value)), index)


def _sliced(value: object, index: slice) -> range:
    bounds: list[Any] = [
        each if each is None else known(each) for each in (index.start, index.stop, index.step)
    ]
    given = [each for each in (index.start, index.stop, index.step) if each is not None]
    if not all(isinstance(known(each), int) for each in given) or bounds[2] == 0:
        raise Mistake("a slice needs constant integer bounds")
    return range(len(members(value)))[slice(*bounds)]


def _is_vector(value: object) -> bool:
    of = type_of(value)
    return isinstance(of, Numeric) and len(of.shape) == 1


def get_item(value: Any, index: object) -> object:
    if isinstance(value, dict):
        if not fold(operator.contains, (value, index)):
            raise Mistake("a dict's key must be a constant that it holds")
        return as_value(value[index])
    if isinstance(index, tuple):  # m[row, column]
        if len(index) == 2 and isinstance(index[0], slice):
            return get_item(get_item(library.transpose(value), index[1]), index[0])
        return reduce(get_item, index, value)
    if isinstance(index, slice):
        positions = _sliced(value, index)
        if _is_vector(value) and positions:
            return access.gather(value, positions)
        return tuple(map(members(value).__getitem__, positions))
    if isinstance(value, resources.Buffer):
        return value.item(_from_start(value, index))
    return access.item(value, _from_start(value, index))


def set_item(value: Any, index: object, new: object) -> object:
    if isinstance(value, resources.Buffer):
        raise Mistake("a Buffer is read-only")
    if isinstance(index, tuple) and index and not isinstance(index[0], slice):
        first, *rest = index
        inner = set_item(get_item(value, first), tuple(rest), new) if rest else new
        return set_item(value, first, inner)
    if isinstance(index, slice) and _is_vector(value) and _sliced(value, index):
        return access.scatter(value, _sliced(value, index), new)
    return access.with_item(value, _from_start(value, index), new)


def replace_fields(value: Any, /, *unnamed: object, **fields: object) -> object:
    """A NamedTuple's `_replace`."""
    if unnamed:
        raise Mistake("`_replace` takes only keyword arguments")
    for name, new in fields.items():
        value = access.with_field(value, name, new)
    return value


def _to_int(rounding: Callable[[object], object]) -> Callable[[object], object]:
    """Python's roundings give an int. A vector stays float, as in NumPy."""

    def function(x: object) -> object:
        if numeric(x).dtype != F32:
            return x
        return rounding(x) if numeric(x).shape else construct(Numeric(I32), rounding(x))

    return function


def _log(x: object, base: object = None) -> object:
    return library.log(x) if base is None else operators.divide(library.log2(x), library.log2(base))


def _fmod(x: object, y: object) -> object:
    magnitudes = (library.copysign(each, 1) for each in (x, y))
    return library.copysign(operators.modulo(*magnitudes), x)


def _zip(*iterables: object, strict: object = False) -> object:
    columns = [items(each) for each in iterables]
    if strict is True and len(set(map(len, columns))) > 1:
        raise Mistake("the arguments of zip differ in length")
    return tuple(zip(*columns, strict=False))


def _hypot(*coordinates: object) -> object:
    return library.length(construct(Numeric(F32, (len(coordinates) + 1,)), 0, *coordinates))


# Python's functions that a shader may call: all that share a name with a built-in, and these.
STANDARD_FUNCTIONS: dict[object, Callable[..., object]] = {
    **{
        getattr(module, name): function
        for module in (builtins, math)
        for name, function in library.BUILTINS.items()
        if hasattr(module, name)
    },
    pow: lambda base, exp: operators.power(base, exp),
    round: _to_int(library.round),
    divmod: lambda a, b: (operate(ast.FloorDiv, a, b), operate(ast.Mod, a, b)),
    len: length,
    range: Range,
    sum: lambda iterable, start=0: reduce(
        lambda a, b: operate(ast.Add, a, b), items(iterable), start
    ),
    tuple: lambda iterable=(): tuple(items(iterable)),
    list: lambda iterable=(): tuple(items(iterable)),
    reversed: lambda sequence: tuple(items(sequence))[::-1],
    enumerate: lambda iterable, start=0: tuple(
        (operate(ast.Add, start, at), each) for at, each in enumerate(items(iterable))
    ),
    zip: _zip,
    math.floor: _to_int(library.floor),
    math.ceil: _to_int(library.ceil),
    math.trunc: _to_int(library.trunc),
    math.fabs: lambda x: library.copysign(x, 1),
    math.log: _log,
    math.fmod: _fmod,
    math.hypot: _hypot,
}
