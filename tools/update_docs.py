"""Rewrite the manual's generated tables from the code: `python tools/update_docs.py`.

A table lives between `<!-- table: NAME -->` and `<!-- end -->`. NAME is a function in `TABLES`,
which yields the header and then the rows. `api_reference` makes the whole of api.md.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import softrhi as rhi
from softrhi.dialects.shaderlab import keywords
from softrhi.dialects.unreal import enums, presets, templates
from softrhi.state import algebra
from softrhi.state.blend import PRESETS, BlendFactor, BlendOp, BlendState
from softrhi.state.formats import FORMATS

DOCS = Path(__file__).parents[1] / "docs"
MARKED = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

Rows = Iterator[Iterable[object]]


def code(text: object) -> str:
    return f"`{text}`"


def names_for(meaning: object, meanings: Mapping[str, Any]) -> str:
    return " ".join(code(name) for name, other in meanings.items() if other == meaning)


def in_unreal(meaning: object, enum: Any) -> str:
    return names_for(meaning, {member.name: member.meaning for member in enum})


def equations(state: BlendState) -> str:
    return "<br>".join(map(code, algebra.equations(state.targets[0])))


def formats() -> Rows:
    yield "Format", "Encoding", "Bits", "`read()` gives"
    for row in FORMATS.values():
        bits = ", ".join(map(str, row.bits)) + " and 8 of stencil" * (row.stencil and row.depth)
        dtype = "float32" if row.depth else row.dtype
        yield code(row.name), row.encoding.value, bits, f"{row.channels} of {code(dtype)}"


def factors() -> Rows:
    yield "Factor", "On colour", "On alpha", "ShaderLab", "Unreal"
    for factor in BlendFactor:
        yield (
            code(factor),
            code(algebra.factor_formula(factor)),
            code(algebra.factor_formula(factor.on_alpha)),
            names_for(factor, keywords.FACTORS.meanings),
            in_unreal(factor, enums.EBlendFactor),
        )


def ops() -> Rows:
    formulas = {
        BlendOp.ADD: "s * src + d * dst",
        BlendOp.SUBTRACT: "s * src - d * dst",
        BlendOp.REVERSE_SUBTRACT: "d * dst - s * src",
        BlendOp.MIN: "min(s, d)",
        BlendOp.MAX: "max(s, d)",
        **algebra.LOGIC_FORMULAS,
        **{op: f"f = {formula}" for op, formula in algebra.ADVANCED_FORMULAS.items()},
    }
    yield "Op", "Result", "ShaderLab", "Unreal"
    for op in BlendOp:
        shaderlab = names_for(op, keywords.OPS.meanings)
        yield code(op), code(formulas[op]), shaderlab, in_unreal(op, enums.EBlendOperation)


def blend_presets() -> Rows:
    yield "Preset", "Result"
    yield from ((code(name), equations(state)) for name, state in PRESETS.items())


def unreal_enums() -> Rows:
    yield "Enum", "Members"
    for name, enum in enums.ENUMS.items():
        members = sorted(enum.__members__.values())
        yield code(name), ", ".join(f"{code(member.name)} {member.value}" for member in members)


def unreal_templates() -> Rows:
    yield "Template", "Parameters and defaults"
    for name, template in templates.TEMPLATES.items():
        if name == template.name:
            listed = [
                code(f"{parameter.name}={parameter.default!r}")
                for parameter in template.parameters
                if not re.match("RT[1-7]", parameter.name)
            ]
            if len(listed) < len(template.parameters):
                listed.insert(-1, "the same for RT1 to RT7")
            yield code(name), ", ".join(listed)


def unreal_presets() -> Rows:
    yield "Presets", "Result on target 0"
    states = {name: preset.meaning for name, preset in presets.MATERIAL_PRESETS.items()}
    for state in dict.fromkeys(states.values()):
        yield names_for(state, states), equations(state)


def shaderlab_numbers() -> Rows:
    yield "Value", "Keywords and their numbers"
    for choices in vars(keywords).values():
        if isinstance(choices, keywords.Keywords):
            numbered = (f"{code(word)} {number}" for number, word in enumerate(choices.meanings))
            yield choices.what, ", ".join(numbered)
    for what, numbers in (("mask bit", keywords.MASK_BITS), ("queue", keywords.QUEUES)):
        yield what, ", ".join(f"{code(name)} {number}" for name, number in numbers.items())


def limits() -> Rows:
    yield "Limit", "At most"
    yield from ((what, f"{value:,}") for what, value in rhi.limits.TABLE.items())


TABLES = {
    table.__name__: table
    for table in (
        *(formats, factors, ops, blend_presets, limits),
        *(unreal_enums, unreal_templates, unreal_presets, shaderlab_numbers),
    )
}


def markdown(rows: Rows) -> str:
    header, *body = ([str(cell).replace("|", r"\|") for cell in row] for row in rows)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))


def updated(page: str) -> str:
    return MARKED.sub(lambda table: table[1] + markdown(TABLES[table[2]]()) + table[3], page)


if __name__ == "__main__":
    import api_reference  # beside this script

    for path in sorted(DOCS.glob("*.md")):
        text = path.read_text("utf-8")
        fresh = api_reference.page() if path.name == "api.md" else updated(text)
        if fresh != text:
            path.write_text(fresh, "utf-8", newline="\n")
            print(f"updated {path.name}")
