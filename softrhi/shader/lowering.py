"""From the IR to 16 lanes.

A scalar of the IR stays one machine scalar unless it can differ between lanes. A branch on such a
scalar is a real branch. A divergent one runs both arms in every lane and selects the results, and
jumps over a costly arm that no lane takes. The mask of lanes that are really there is needed only
for that jump, for `discard`, and to end a divergent loop.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, Protocol

from softrhi.jit import flow, memory
from softrhi.jit.emitter import DType
from softrhi.jit.flow import Variable
from softrhi.jit.lanes import BOOL, I32, LANES, U32, Value, any_lane, constant, maximum, select
from softrhi.jit.memory import ROW, Pointer
from softrhi.limits import LOOP_BUDGET
from softrhi.shader import ir, stores
from softrhi.shader.program import Field, Program
from softrhi.shader.stack import deep_stack
from softrhi.texel.sampling import SampledTexture

# The cost of work that is better done than jumped over: a test of the mask is often mispredicted.
_CHEAP_IF_UNIFORM, _CHEAP_IF_DIVERGENT = 4, 40
_EARLY_EXITS = 16  # each nests the rest of the shader, and Python's stack is short
_SLICE = 1 << 12  # iterations of the budget between chances for Ctrl-C


class Environment(Protocol):
    """What a pipeline gives to a shader."""

    @property
    def active(self) -> Value:
        """The lanes that hold a vertex, or a pixel of a covered quad. The rest hold garbage."""

    @property
    def covered(self) -> Value:
        """Those of them that are more than helpers for derivatives."""

    @property
    def uniforms(self) -> Pointer:
        """The words from `uniform_packer`."""

    def input(self, field: Field) -> Sequence[Value]: ...

    def builtin(self, name: str) -> Value: ...

    def texture(self, field: Field) -> SampledTexture: ...

    def buffer(self, field: Field) -> tuple[Pointer, Value]:
        """Its words, and its length in elements. One element and 64 bytes more are readable."""

    def spend(self, iterations: Value) -> None:
        """Learn of iterations that loops have run. It may leave the routine, on an interrupt."""

    def overrun(self, number: int) -> None:
        """Record that `program.loops[number]` used up the budget."""


class Outcome(NamedTuple):
    outputs: list[list[Value]]  # the components of each of `program.outputs`
    alive: Value  # the lanes that were not discarded


@deep_stack()
def lower(program: Program, environment: Environment) -> Outcome:
    return _Lowering(program, environment).outcome()


def _cost(instructions: Sequence[ir.Instruction]) -> float:
    total = 0.0
    for each in ir.Region(list(instructions)).walk():
        if isinstance(each, ir.Loop):
            return float("inf")
        total += each.operation.cost if isinstance(each, ir.Apply) else 1
    return total


def _from_word(word: Value, dtype: DType) -> Value:
    return word != 0 if dtype == BOOL else word.view(dtype)


def _reads_by_lane(operation: ir.Operation) -> bool:
    if isinstance(operation, ir.Store):
        return bool(operation.atomic)
    if isinstance(operation, ir.TextureCall):
        return operation.reads_texels
    return isinstance(operation, ir.Load)


def _varying(body: ir.Region, known: dict[ir.Scalar, Value]) -> set[ir.Scalar]:
    """The scalars that may differ between lanes."""
    sources = [scalar for scalar, value in known.items() if value.lanes > 1]
    users: dict[ir.Scalar | None, list[ir.Result]] = defaultdict(list)
    for instruction in body.walk():
        results: Sequence[ir.Result] = ()
        match instruction:
            case ir.Apply(operation):
                results = list(instruction.results.values())
                if _reads_by_lane(operation):
                    sources += results
            case ir.If():
                results = instruction.results
            case ir.Loop():
                results = instruction.carried + instruction.results
        for result in results:
            # The condition does not matter to a value that only one arm gives.
            for operand in result.operands[None in result.operands :]:
                users[operand].append(result)
    return ir.reachable(sources, users.__getitem__)


class _Budget:
    """Counts the iterations of all loops together, so that nested ones also end promptly."""

    def __init__(self) -> None:
        self.left = Variable(constant(_SLICE, I32))
        self.slices = Variable(constant(LOOP_BUDGET // _SLICE - 1, I32))
        self.longest = Variable(constant(0, I32))
        self.culprit = Variable(constant(-1, I32))

    def spend(self, leave_if: Callable[[Value], None], environment: Environment) -> None:
        """Take one iteration, or leave the loop if there was none left."""
        self.left.value = left = self.left.value - 1
        with flow.when(left < 0, is_rare=True):
            leave_if(self.slices.value == 0)
            self.left.value, self.slices.value = _SLICE - 1, self.slices.value - 1
            environment.spend(constant(_SLICE, I32))

    def blame(self, number: int, iterations: Value) -> None:
        """Of the loops that were running, the culprit is the one that had repeated most."""
        with flow.when((self.left.value < 0) & (iterations > self.longest.value)):
            self.longest.value, self.culprit.value = iterations, number


class _Lowering:
    def __init__(self, program: Program, environment: Environment) -> None:
        self.program, self.environment = program, environment
        self.body, self.results = program.code()
        self.locals: dict[ir.Local, stores.LocalWords] = {}
        self.resources = {field.name: field for field in program.resources}
        self.values: dict[ir.Scalar, Value] = {}
        for field in program.inputs:
            for component, value in enumerate(environment.input(field)):
                self.values[ir.Input(field.dtype, field.name, component)] = value
        for name in sorted(program.builtins):
            value = environment.builtin(name)
            self.values[ir.SystemValue(value.dtype, name)] = value
        self.everyone = constant(True, BOOL).splat()
        self.alive = Variable(self.everyone) if program.discards else None
        self.loops = self.body.find(ir.Loop)
        if self.loops:
            self.varying = _varying(self.body, self.values)
            self.budget = _Budget()

    def outcome(self) -> Outcome:
        results = iter(self.main(self.body.instructions))
        for number in range(len(self.loops)):
            with flow.when(self.budget.culprit.value == number):
                self.environment.overrun(number)
        if self.loops:
            self.environment.spend(_SLICE - self.budget.left.value)
        outputs = [list(islice(results, len(parts))) for parts in self.results]
        return Outcome(outputs, self.alive.value if self.alive else self.everyone)

    def main(
        self, instructions: Sequence[ir.Instruction], exits: int = _EARLY_EXITS
    ) -> list[Value]:
        """Run the top level, and leave it early once every lane is discarded."""
        results = [part for parts in self.results for part in parts]
        mask = self.environment.active
        for position, instruction in enumerate(instructions, 1):
            self.run([instruction], mask)
            if exits and self.alive and ir.Region([instruction]).find(ir.Discard):
                rest = instructions[position:]
                if _cost(rest) > _CHEAP_IF_DIVERGENT:
                    survivors = any_lane(mask & self.alive.value)
                    return flow.branch(
                        survivors, partial(self.main, rest, exits - 1), partial(_zeros, results)
                    )
        return [self.value(result) for result in results]

    def value(self, scalar: ir.Scalar | None) -> Value:
        assert scalar is not None
        if isinstance(scalar, ir.Constant):
            return constant(scalar.value, scalar.dtype)
        if isinstance(scalar, ir.Uniform) and scalar not in self.values:
            loaded = _from_word(self.environment.uniforms[scalar.word], scalar.dtype)
            return self.values.setdefault(scalar, loaded) if loaded.invariant else loaded
        return self.values[scalar]

    def run(self, instructions: Sequence[ir.Instruction], mask: Value) -> None:
        for instruction in instructions:
            match instruction:
                case ir.Apply():
                    self.apply(instruction, mask)
                case ir.If():
                    self.branch(instruction, mask)
                case ir.Loop():
                    self.loop(instruction, mask)
                case ir.Discard():
                    assert self.alive is not None
                    self.alive.value = self.alive.value & ~mask

    def apply(self, instruction: ir.Apply, mask: Value) -> None:
        results = instruction.results
        first = next(iter(results.values()))
        operands = [self.value(operand) for operand in first.operands]
        given: Sequence[Value] | dict[int, Value]
        match instruction.operation:
            case ir.Compute() as operation:
                given = [operation.emit(*operands)]
            case ir.Read() as read:
                given = self.read(read, operands[0], list(results))
            case ir.ReadRow(name):
                given = self.read_row(name, operands[0].view(I32), results)
            case ir.Clear(local):
                self.local(local).clear()
                given = [constant(0, U32)]
            case ir.Load(source, offsets, dtypes):
                found = self.words(source).load(operands[1], [offsets[at] for at in results])
                given = {
                    at: _from_word(w, dtypes[at]) for at, w in zip(results, found, strict=True)
                }
            case ir.Store() as store:
                given = [constant(0, U32), *self.store(store, operands[1], operands[2:], mask)]
            case ir.BufferLength(name):
                given = [self.environment.buffer(self.resources[name])[1]]
            case ir.TextureCall() as call:
                given = self.sample(call, operands, first.dtype)
        self.values.update({result: given[position] for position, result in results.items()})

    def local(self, local: ir.Local) -> stores.LocalWords:
        if local not in self.locals:
            self.locals[local] = stores.LocalWords(local.size)
        return self.locals[local]

    def words(self, source: str | ir.Local) -> stores.Words:
        if isinstance(source, ir.Local):
            return self.local(source)
        return stores.Words(*self.environment.buffer(self.resources[source]))

    def store(
        self, store: ir.Store, word: Value, values: Sequence[Value], mask: Value
    ) -> list[Value]:
        if isinstance(store.memory, str):  # helper and discarded lanes must leave no trace
            mask = mask & self.environment.covered & (self.alive.value if self.alive else True)
        bits = [value.to(U32) if value.dtype == BOOL else value.view(U32) for value in values]
        words = self.words(store.memory)
        if store.atomic:
            return [words.update(store.atomic, word, bits[0], mask).view(values[0].dtype)]
        words.store(word, store.offsets, bits, mask)
        return []

    def read(self, read: ir.Read, index: Value, wanted: Sequence[int]) -> dict[int, Value]:
        count = constant(read.count or 0, I32)
        match read.source:
            case str(name):
                words, count = self.environment.buffer(self.resources[name])
                if read.is_by_word:
                    count = maximum(count - (len(read.element) - 1), 0)
            case int(first):
                words = self.environment.uniforms + first
            case table:
                words = memory.table(table, U32)
        within = index.view(U32) < count.view(U32)
        start = select(within, index.view(I32), 0) * (1 if read.is_by_word else len(read.element))
        last_row = len(read.element) - ROW
        if start.lanes == 1 or (last_row < 0 and read.count):  # only a buffer has slack at its end
            found = {offset: (words + offset).gather(start) for offset in wanted}
        else:
            starts, found = memory.spill(start), {}
            for offset in wanted:
                if offset not in found:
                    row = min(offset, max(last_row, 0))
                    found.update(enumerate((words + row).gather_rows(starts), row))
        return {at: _from_word(select(within, found[at], 0), read.element[at]) for at in wanted}

    def read_row(self, buffer: str, first: Value, wanted: dict[int, ir.Result]) -> dict[int, Value]:
        words, count = self.environment.buffer(self.resources[buffer])

        def within(offset: int) -> Value:
            return (first + offset).view(U32) < count.view(U32)

        start, found = select(within(0), first, 0), {}
        if start.lanes == 1:
            row = [words[start + offset] for offset in range(ROW)]
        else:
            row = words.gather_rows(memory.spill(start))
        for offset, result in wanted.items():
            word = row[offset]
            for early in range(1, offset + 1):  # such a row was loaded from 0, but starts before it
                word = select(first == -early, row[offset - early], word)
            found[offset] = _from_word(select(within(offset), word, 0), result.dtype)
        return found

    def sample(self, call: ir.TextureCall, operands: list[Value], dtype: DType) -> list[Value]:
        texture = self.environment.texture(self.resources[call.resource])
        remaining = iter(operands)
        arguments = {name: list(islice(remaining, count)) for name, count in call.arguments}
        return texture.call(call.method, arguments, dtype)

    def branch(self, instruction: ir.If, mask: Value) -> None:
        condition, results = self.value(instruction.condition), instruction.results
        costs = [_cost(arm.instructions) for arm in instruction.arms]
        sides: list[dict[ir.Result, Value]] = [{}, {}]

        def run_arm(side: int, within: Value) -> list[Value]:
            self.run(instruction.arms[side].instructions, within)
            sides[side] = {r: self.value(own) for r in results if (own := r.operands[1 + side])}
            return [sides[side].get(result, constant(0, result.dtype)) for result in results]

        def hoisted(side: int, result: ir.Result) -> bool:
            return result not in sides[side] or sides[side][result].invariant

        effects = any(arm.has_effects() for arm in instruction.arms)
        if condition.lanes == 1 and (effects or max(costs) > _CHEAP_IF_UNIFORM):
            merged = flow.branch(condition, partial(run_arm, 0, mask), partial(run_arm, 1, mask))
            for result, value in zip(results, merged, strict=True):
                if not (hoisted(0, result) and hoisted(1, result)):
                    sides[0][result] = value
                    sides[1].pop(result, None)
        else:
            for side, cost in enumerate(costs):
                masked = cost > _CHEAP_IF_DIVERGENT or instruction.arms[side].has_effects()
                within = mask & (~condition if side else condition) if masked else mask
                if cost <= _CHEAP_IF_DIVERGENT:
                    run_arm(side, within)
                    continue
                arm = partial(run_arm, side, within)
                merged = flow.branch(any_lane(within), arm, partial(_zeros, results))
                for result, value in zip(results, merged, strict=True):
                    if not hoisted(side, result):
                        sides[side][result] = value
        for result in results:
            given = [side[result] for side in sides if result in side]
            self.values[result] = select(condition, *given) if len(given) == 2 else given[0]

    def loop(self, loop: ir.Loop, mask: Value) -> None:
        def variable(result: ir.Result, first: Value) -> Variable:
            return Variable(first.splat(LANES if result in self.varying else 1))

        divergent = loop.again in self.varying
        carried = {each: variable(each, self.value(each.operands[0])) for each in loop.carried}
        kept = {each: variable(each, constant(0, each.dtype)) for each in loop.results if divergent}
        running, iterations = Variable(mask.splat()), Variable(constant(0, I32))
        with flow.loop() as leave_if:
            within = running.value
            self.values.update({result: slot.value for result, slot in carried.items()})
            self.run(loop.body.instructions, within)
            for result, slot in carried.items():
                slot.value = self.value(result.operands[1])
            for result in loop.results:
                last = self.value(result.operands[1])
                if divergent:
                    kept[result].value = last = select(within, last, kept[result].value)
                self.values[result] = last
            again = self.value(loop.again)
            if divergent:
                running.value = again = within & again
            if self.alive:
                again = again & within & self.alive.value
            iterations.value = iterations.value + 1
            leave_if(~any_lane(again))
            self.budget.spend(leave_if, self.environment)
        self.budget.blame(self.loops.index(loop), iterations.value)


def _zeros(scalars: Sequence[ir.Scalar]) -> list[Value]:
    return [constant(0, scalar.dtype) for scalar in scalars]
