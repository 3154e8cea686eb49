"""The IR that every front end produces: typed scalars in SSA form, in nested regions.

Vectors, structs, calls and jumps are gone by this level (see `values` and `control`). What is left
is a graph of scalars, each naming those that it depends on, so both "is this needed?" and "can
this differ between lanes?" are plain reachability. Nothing traps, and only `Discard`, `Loop` and
`Store` have effects, so any other instruction may run in lanes that did not ask for it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

import numpy as np

from softrhi.jit.emitter import DType
from softrhi.jit.lanes import BOOL, F32, Value
from softrhi.shader.diagnostics import Place


@dataclass(frozen=True)
class Constant:
    dtype: DType
    bits: int  # not a number, since 0.0 == -0.0 and NaN != NaN

    @classmethod
    def of(cls, number: float, dtype: DType) -> Constant:
        """Floats round, and integers wrap."""
        if dtype == F32:
            with np.errstate(all="ignore"):
                return cls(F32, int(np.float32(number).view(np.uint32)))
        return cls(dtype, int(bool(number)) if dtype == BOOL else int(number) & 0xFFFFFFFF)

    @property
    def value(self) -> float:
        word = np.uint32(self.bits)
        return bool(word) if self.dtype == BOOL else word.view(self.dtype).item()


@dataclass(frozen=True)
class Uniform:
    dtype: DType
    word: int


@dataclass(frozen=True)
class Input:
    dtype: DType
    name: str
    component: int


@dataclass(frozen=True)
class SystemValue:
    dtype: DType
    name: str


@dataclass(eq=False, repr=False, slots=True)
class Result:
    """What an instruction gives. It can be used in `region`, and in regions inside that."""

    dtype: DType
    region: Region
    operands: tuple[Scalar | None, ...] = ()


Scalar: TypeAlias = Constant | Uniform | Input | SystemValue | Result

FALSE: Scalar = Constant(BOOL, 0)
TRUE: Scalar = Constant(BOOL, 1)


@dataclass(frozen=True)
class Compute:
    """A function of each lane's operands. `cost` is roughly in machine instructions."""

    name: str
    emit: Callable[..., Value] = field(repr=False, compare=False)
    cost: int = field(default=1, repr=False, compare=False)


@dataclass(frozen=True)
class Read:
    """The element at the operand's index, or zeros if there is none."""

    source: str | int | tuple[int, ...]  # a buffer's name, a first uniform word, or constant words
    element: tuple[DType, ...]
    count: int | None = None  # a buffer's is known only when drawing
    is_by_word: bool = False  # an element starts at every word, and a buffer's items are words
    cost = 20


@dataclass(frozen=True)
class ReadRow:
    """A few of a buffer's words from the operand on. Each is zero if it is outside the buffer."""

    buffer: str
    dtype: DType
    cost = 20


@dataclass(frozen=True)
class Local:
    """Words that each lane has to itself."""

    name: str
    size: int


@dataclass(frozen=True)
class Clear:
    """Gives the first version of a `Local`, which is all zeros.

    A version is a scalar that means nothing. It ties each load to the stores before it.
    """

    memory: Local
    cost = 50


@dataclass(frozen=True)
class Load:
    """Takes a version and a word. Gives the words at `offsets` from it, or zeros beyond the end."""

    memory: str | Local  # or a buffer's name
    offsets: tuple[int, ...]
    dtypes: tuple[DType, ...]
    cost = 20


@dataclass(frozen=True)
class Store:
    """Takes a version, a word and the values, and gives the next version.

    With an `atomic` operation it updates one word of a buffer, and also gives the old value.
    """

    memory: str | Local
    offsets: tuple[int, ...]
    atomic: str = ""
    cost = 20


@dataclass(frozen=True)
class BufferLength:
    buffer: str
    cost = 0


@dataclass(frozen=True)
class TextureCall:
    """A method of `SampledTexture`. `arguments` splits the operands, by name and count."""

    texture: str
    sampler: str | None
    method: str
    arguments: tuple[tuple[str, int], ...]

    @property
    def resource(self) -> str:
        """The name of its field. Each pair of a texture and a sampler has one."""
        return self.texture if self.sampler is None else f"{self.texture} with {self.sampler}"

    @property
    def reads_texels(self) -> bool:
        return "at" in dict(self.arguments)

    @property
    def compares(self) -> bool:
        return "reference" in dict(self.arguments)

    @property
    def cost(self) -> int:
        return 100 if self.reads_texels else 4


Operation: TypeAlias = Compute | Read | ReadRow | Clear | Load | Store | BufferLength | TextureCall


@dataclass(eq=False)
class Apply:
    operation: Operation
    results: dict[int, Result]  # by position among all that the operation gives


@dataclass(eq=False)
class Discard:
    pass


@dataclass(eq=False)
class If:
    """A result's operands are the condition and each arm's value, or None where any will do."""

    condition: Scalar
    arms: tuple[Region, Region]
    results: list[Result]


@dataclass(eq=False)
class Loop:
    """Run `body`, and repeat it while `again` holds at its end.

    The operands of a carried value are its first value and its next. Those of a result are `again`
    and a scalar of the body, which each lane keeps from its own last iteration.
    """

    body: Region
    again: Scalar
    carried: list[Result]
    results: list[Result]
    place: Place


Instruction: TypeAlias = Apply | Discard | If | Loop
_Node = TypeVar("_Node")
_Kind = TypeVar("_Kind", Apply, Discard, If, Loop)


@dataclass(eq=False)
class Region:
    instructions: list[Instruction] = field(default_factory=list)

    def walk(self) -> Iterator[Instruction]:
        pending = self.instructions[::-1]
        while pending:
            yield (instruction := pending.pop())
            if isinstance(instruction, If):
                for arm in reversed(instruction.arms):
                    pending += reversed(arm.instructions)
            elif isinstance(instruction, Loop):
                pending += reversed(instruction.body.instructions)

    def find(self, kind: type[_Kind]) -> list[_Kind]:
        return [each for each in self.walk() if isinstance(each, kind)]

    def has_effects(self) -> bool:
        return any(
            isinstance(each.operation, Store) if isinstance(each, Apply) else type(each) is not If
            for each in self.walk()
        )

    def buffer_stores(self) -> Iterator[tuple[str, Result]]:
        for each in self.find(Apply):
            if isinstance(each.operation, Store) and isinstance(each.operation.memory, str):
                yield each.operation.memory, each.results[0]


def reachable(
    starts: Iterable[_Node], neighbours: Callable[[_Node], Iterable[_Node | None]]
) -> set[_Node]:
    found = set(starts)
    pending = list(found)
    while pending:
        for neighbour in neighbours(pending.pop()):
            if neighbour is not None and neighbour not in found:
                found.add(neighbour)
                pending.append(neighbour)
    return found


def needed_by(scalars: Iterable[Scalar]) -> set[Scalar]:
    return reachable(scalars, lambda scalar: scalar.operands if isinstance(scalar, Result) else ())


def effects(body: Region) -> list[Scalar]:
    """The scalars that matter even if no output does."""
    roots = [loop.again for loop in body.find(Loop)]
    roots += [version for _, version in body.buffer_stores()]
    roots += [each.condition for each in body.find(If) if any(map(Region.has_effects, each.arms))]
    return roots


def prune(body: Region, outputs: Iterable[Scalar]) -> set[Scalar]:
    """Remove what neither an output nor an effect needs, and give the scalars that remain."""
    needed = needed_by([*outputs, *effects(body)])

    def sweep(region: Region) -> bool:
        region.instructions = list(filter(keep, region.instructions))
        return bool(region.instructions)

    def keep(instruction: Instruction) -> bool:
        match instruction:
            case Apply(results=results):
                instruction.results = {at: each for at, each in results.items() if each in needed}
                return bool(instruction.results)
            case If(arms=(first, second)):
                instruction.results = [each for each in instruction.results if each in needed]
                return sweep(first) | sweep(second) | bool(instruction.results)
            case Loop():
                instruction.carried = [each for each in instruction.carried if each in needed]
                instruction.results = [each for each in instruction.results if each in needed]
                sweep(instruction.body)
        return True

    sweep(body)
    return needed


def listing(body: Region, outputs: Iterable[Scalar]) -> str:
    """The IR as text, which holds everything that decides the machine code and nothing else."""
    numbers: dict[Result, int] = {}

    def name(scalar: Scalar | None) -> str:
        if isinstance(scalar, Result):
            return f"%{numbers.setdefault(scalar, len(numbers))}"
        if scalar is None:
            return "any"
        dtype, *details = vars(scalar).values()
        return f"{type(scalar).__name__}.{dtype.kind}{details}"

    def define(label: object, results: Iterable[Result]) -> Iterator[str]:
        for result in results:
            operands = ", ".join(map(name, result.operands))
            yield f"{name(result)}.{result.dtype.kind} = {label} {operands}"

    def lines(region: Region) -> Iterator[str]:
        for instruction in region.instructions:
            match instruction:
                case Apply(operation, results):
                    yield from define(f"{operation}{list(results)}", results.values())
                case Discard():
                    yield "discard"
                case If(condition, (first, second), merged):
                    yield from (f"if {name(condition)}", *lines(first), "else", *lines(second))
                    yield from ("end", *define("merge", merged))
                case Loop(inner, again, carried, kept):
                    yield from ("loop", *define("carry", carried), *lines(inner))
                    yield from (f"while {name(again)}", *define("last", kept))

    return "\n".join([*lines(body), f"return {', '.join(map(name, outputs))}"])
