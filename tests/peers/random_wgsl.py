"""Seeded WGSL programs whose results the spec fixes exactly.

Floats are kept to small multiples of a quarter, so that no rounding, fusing or reordering can show.
An operator's first operand is never constant, so no program overflows while it is compiled.
"""

import random

import numpy as np

WIDTH, HEIGHT = 8, 4
KINDS = ("i32", "u32", "f32", "bool")
_EDGES = [0, 1, 2, 31, 32, 33, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0xFFFFFFFE]
_BIT_FUNCTIONS = (
    "countOneBits countLeadingZeros countTrailingZeros firstLeadingBit firstTrailingBit reverseBits"
)

PRELUDE = """
struct Item { a: vec3u, b: u32, @align(32) c: array<vec2u, 3>, @size(12) d: u32, e: vec2i }
struct Shared { first: mat2x3f, items: array<Item, 5> }
struct Pair { v: vec3i, list: array<u32, 3> }
@group(0) @binding(0) var<storage> items: array<Item>;
@group(0) @binding(1) var<uniform> rows: array<vec4u, 8>;
@group(0) @binding(2) var<storage> whole: Shared;
const TABLE = array(3, -1, 4, 1, -5, 9, 2, 6);
var<private> hash: vec4u;
var<private> pixel: u32;
fn note(x: u32) -> u32 { hash = hash.yzwx * 1664525u + vec4(x, 1, x >> 7, 2); return hash.x; }
fn bump(p: ptr<function, u32>, by: u32) -> bool { *p += by; return (*p & 1) == 0; }
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4(array(vec2f(-1), vec2(3, -1), vec2(-1, 3))[i], 0, 1);
}
"""


def random_words(seed):
    """The bytes of every binding."""
    random = np.random.default_rng(seed)
    choices = [random.choice(_EDGES, 1024), random.integers(0, 9, 1024)]
    return np.choose(
        random.integers(0, 3, 1024), [*choices, random.integers(0, 2**32, 1024)]
    ).astype(np.uint32)


def spelt(kind, size):
    return kind if size == 1 else f"vec{size}<{kind}>"


class _Writer:
    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        self.names, self.functions = [], []

    def pick(self, *makers):
        return self.random.choice(makers)()

    def one_of(self, words):
        return self.random.choice(words.split())

    def name(self):
        self.count += 1
        return f"n{self.count}"

    def literal(self, kind, size, low=-9):
        a, b = (
            self.random.randint(max(low, 0 if kind == "u32" else low), 9),
            self.random.randint(1, 5),
        )
        text = {
            "bool": self.one_of("true false"),
            "f32": self.random.choice([f"{a / 4}", f"{a}f", f"{a}", f"({a} / 2 + 0x.8p0)"]),
        }.get(kind) or self.random.choice([f"{a}", f"{a}{kind[0]}", f"({a} * {b + 1} / {b})"])
        return text if size == 1 else f"vec{size}({text})"

    def index(self, count, depth):
        return f"{self.value('u32', 1, depth - 1)} % {count}"

    def word(self, depth):
        index = lambda count: self.index(count, depth) if depth > 0 else f"pixel % {count}"  # noqa: E731
        owner = self.pick(lambda: f"items[{index(32)}]", lambda: f"whole.items[{index(5)}]")
        return self.pick(
            lambda: f"{owner}.{self.one_of('a.x a.z b d c[1].y')}",
            lambda: f"{owner}.c[{index(3)}][{index(2)}]",
            lambda: f"rows[{index(8)}].{self.one_of('x y b a')}",
            lambda: f"rows[{self.random.randrange(8)}].x",
            lambda: f"u32(TABLE[{index(8)}])",
            lambda: "(pixel + arrayLength(&items))",
        )

    def leaf(self, kind, size, depth):
        fitting = [name for name, *of, _ in self.names if of == [kind, size]]
        if fitting and self.random.random() < 0.75:
            return self.random.choice(fitting)
        if size > 1:
            cut = self.random.randrange(1, size)
            return f"vec{size}({self.leaf(kind, cut, 0)}, {self.leaf(kind, size - cut, 0)})"
        forms = {
            "u32": "{}",
            "i32": "i32({})",
            "f32": "(f32({} % 65) / 4 - 8)",
            "bool": "(({} & 2) == 0)",
        }
        return forms[kind].format(self.word(depth))

    def value(self, kind, size, depth):
        if depth <= 0 or self.random.random() < 0.12:
            return self.leaf(kind, size, depth)

        def x(kind=kind, size=size):
            return self.value(kind, size, depth - 1)

        def y(size=size):
            return self.literal(kind, size) if self.random.random() < 0.3 else x(size=size)

        wide = self.random.randint(2, 4)
        swizzle = "".join(self.random.choices("xyzw"[:wide], k=size))
        calls = [name for name, *of in self.functions if of == [kind, size]]
        own = {"bool": self.boolean, "f32": self.real}.get(kind, self.integer)
        return self.pick(
            lambda: f"select({x()}, {y()}, {x('bool', self.random.choice([1, size]))})",
            lambda: f"{x(size=wide)}.{swizzle}",
            lambda: f"{self.random.choice(calls)}({x('u32', 1)})" if calls else x(),
            *[lambda: own(kind, size, x, y)] * 6,
        )

    def boolean(self, kind, size, x, y):
        other, wide = self.one_of("i32 u32 f32"), self.random.randint(2, 4)
        logic = "& | == !=" + " && || && ||" * (size == 1)
        return self.pick(
            lambda: f"(({x(other)}) {self.one_of('< <= > >= == !=')} ({x(other)}))",
            lambda: f"({x()} {self.one_of(logic)} {x()})",
            lambda: f"(!{x()})",
            lambda: f"{spelt(kind, size)}({x(other)})",
            lambda: f"{self.one_of('any all')}({x(size=wide)})" if size == 1 else x(),
        )

    def integer(self, kind, size, x, y):
        to, bits = spelt(kind, size), lambda: f"{x('u32', 1)} % 40"
        return self.pick(
            lambda: f"({x()} {self.one_of('+ - *')} {y(self.random.choice([1, size]))})",
            lambda: f"({x()} {self.one_of('& | ^')} {y()})",
            lambda: f"({x()} {self.one_of('/ %')} {x()})",
            lambda: f"({x()} {self.one_of('/ %')} {self.literal(kind, size, low=1)})",
            lambda: f"({x()} {self.one_of('<< >>')} ({x('u32')} & {spelt('u32', size)}(31)))",
            lambda: f"({'~' if kind == 'u32' else self.one_of('- ~')}{x()})",
            lambda: f"{self.one_of('min max')}({x()}, {y()})",
            lambda: f"clamp({x()}, {x()}, {x()})",
            lambda: f"{self.one_of('abs ' + _BIT_FUNCTIONS)}({x()})",
            lambda: f"extractBits({x()}, {bits()}, {bits()})",
            lambda: f"insertBits({x()}, {y()}, {bits()}, {bits()})",
            lambda: f"{to}({x(self.random.choice(KINDS))})",
            lambda: f"bitcast<{to}>({x(self.one_of('i32 u32'))})",
            lambda: f"{to}(dot({x(size=3)}, {x(size=3)}))",
            lambda: f"{to}({kind}(pack4x{self.one_of('I8 I8Clamp')}({x('i32', 4)})))",
            lambda: (
                f"{to}({kind}(unpack4x{self.one_of('I8 U8')}({x('u32', 1)}).{self.one_of('x w')}))"
            ),
            lambda: f"{to}({kind}(pack2x16float({x('f32', 2)}) & 0x7FFF7FFF))",
            lambda: f"{to}({kind}(note({x('u32', 1)})))",
        )

    def real(self, kind, size, x, y):
        to, wide = spelt(kind, size), self.random.randint(2, 4)

        def matrix(columns, rows):
            items = ", ".join(self.leaf(kind, rows, 0) for _ in range(columns))
            return f"mat{columns}x{rows}f({items})"

        exact = self.pick(
            lambda: f"{x()} {self.one_of('+ - *')} {y(self.random.choice([1, size]))}",
            lambda: f"{x()} {self.one_of('/ %')} {self.one_of('2 0.5 -4.0')}",
            lambda: f"{self.one_of('abs floor ceil trunc round fract sign saturate -')}({x()})",
            lambda: f"{self.one_of('min max step')}({x()}, {y()})",
            lambda: f"{self.one_of('fma mix')}({x()}, {y()}, {x()})",
            lambda: f"{to}({x('i32')} % 99)",
            lambda: f"modf({x()}).{self.one_of('fract whole')}",
            lambda: f"ldexp({x()}, {x('i32')} % 4)",
            lambda: f"{to}(dot({x(size=wide)}, {y(wide)}))",
            lambda: f"{to}(cross({x(size=3)}, {y(3)}).y + determinant({matrix(2, 2)}))",
            lambda: f"{matrix(wide, size)} * {x(size=wide)}" if size > 1 else x(),
            lambda: f"{x(size=wide)} * transpose({matrix(wide, size)})" if size > 1 else x(),
            lambda: f"({matrix(wide, size)} * {matrix(2, wide)})[pixel & 1]" if size > 1 else x(),
        )
        return f"(floor(clamp({exact}, {to}(-16), {to}(16)) * 4) / 4)"

    def any_type(self):
        return self.random.choice(KINDS), self.random.choice([1, 1, 1, 2, 3, 4])

    def noted(self, text, kind, size):
        whole = f"{spelt('i32', size)}({text} * 4)" if kind == "f32" else text
        words = f"{spelt('u32', size)}({whole})"
        odd = ", ".join(["3", "5", "7", "11"][:size])
        return f"note({words if size == 1 else f'dot({words}, vec{size}u({odd}))'});"

    def block(self, depth, jumps, *extra):
        before = len(self.names)
        self.names += extra
        lines = [self.statement(depth, jumps) for _ in range(self.random.randint(1, 3))]
        lines += [self.noted(*each[:3]) for each in self.names[before:][-2:]]
        del self.names[before:]
        return "\n".join(lines)

    def declare(self):
        name, of, keyword = self.name(), self.any_type(), self.one_of("var var let")
        text = f"{keyword} {name} = {self.value(*of, 2)};"
        self.names.append((name, *of, keyword == "var"))
        return text

    def assign(self):
        if not (changing := [each for each in self.names if each[3]]):
            return self.declare()
        name, kind, size, _ = self.random.choice(changing)
        if size > 1 and self.random.random() < 0.5:
            name, size = name + self.random.choice([".y", f"[pixel % {size}]"]), 1
        if (kind, size) == ("u32", 1) and name.isalnum() and self.random.random() < 0.5:
            return f"_ = {self.value('bool', 1, 1)} && bump(&{name}, {self.value('u32', 1, 1)});"
        symbol = self.one_of("= += -= *= ^= |= /= %=") if kind in ("i32", "u32") else "="
        return f"{name} {symbol} {self.value(kind, size, 2)};"

    def array(self):
        """Big ones go to memory. naga zeroes a variable in a loop each turn only if told to."""
        name, count = self.name(), self.random.choice([2, 3, 9])
        index = self.random.choice([f"pixel % {count}", f"rows[1].y % {count}"])
        self.names.append((f"{name}[{index}].v", "i32", 3, True))
        self.names.append((f"{name}[rows[1].y % {count}].list[pixel % 3]", "u32", 1, True))
        return f"var {name} = array<Pair, {count}>(); {name}[1].v.y++; {self.assign()}"

    def statement(self, depth, jumps):
        def test():
            return self.value("bool", 1, 2)

        def body(more=(), *extra):
            return self.block(depth - 1, [*jumps, *more], *extra)

        simple = [self.declare, self.assign, self.assign]
        simple += [lambda: f"if {test()} {{ {self.random.choice(jumps)}; }}"] * bool(jumps)
        if depth <= 0:
            return self.pick(*simple)
        i, loop = self.name(), ("break", "continue")
        counter = (i, "u32", 1, False)
        limit = self.pick(lambda: "3", lambda: "pixel % 4", lambda: "rows[2].x % 4")
        rungs = range(self.random.choice([0, 0, 1, 6]))
        ladder = "".join(f" else if pixel % 7 == {n} {{ note({n}); }}" for n in rungs)
        return self.pick(
            *simple,
            self.array,
            lambda: f"if {test()} {{ {body()} }}{ladder} else {{ {body()} }}",
            lambda: f"for (var {i} = 0u; {i} < {limit}; {i}++) {{ {body(loop, counter)} }}",
            lambda: f"var {i} = 0u; while {i} < {limit} {{ {i}++; {body(loop, counter)} }}",
            lambda: (
                f"var {i} = 0u; loop {{ {{ {body(loop, counter)} }} "
                f"continuing {{ {i}++; note({i}); break if {i} > {limit}; }} }}"
            ),
            lambda: (
                f"switch {self.value('i32', 1, 1)} % 4 {{ case 0, -1: {{ {body(['break'])} }} "
                f"case 3, default {{ {body(['break'])} }} case 1 {{ note(1); }} }}"
            ),
        )

    def function(self):
        name, of = self.name(), self.any_type()
        self.names = [("given", "u32", 1, False)]
        body = self.block(1, [f"return {self.value(*of, 1)}"])
        text = f"fn {name}(given: u32) -> {spelt(*of)} {{ {body} return {self.value(*of, 2)}; }}"
        self.functions.append((name, *of))
        self.names = []
        return text


def random_program(seed):
    writer = _Writer(seed)
    helper = writer.function()
    name, *of = writer.functions[0]
    lines = [writer.declare(), writer.noted(f"{name}(pixel)", *of)]
    lines += [writer.block(2, ["return hash"] * 3 + ["discard"])]
    lines += [writer.noted(*each[:3]) for each in writer.names]
    body = "\n".join(lines)
    return f"""{PRELUDE}
@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4u {{
pixel = u32(at.y) * {WIDTH} + u32(at.x);
{body}
return hash;
}}
{helper}"""
