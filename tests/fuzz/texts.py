"""The Unreal and ShaderLab front ends. What they accept must print as text that reads back."""

from pathlib import Path

import softrhi as rhi
from softrhi.dialects.shaderlab import keywords
from tests.fuzz.mutations import mutate_bytes, mutate_text, seed

CPP = seed("unreal.txt").split("\n\n")
GLASS = (Path(__file__).parents[1] / "dialects/data/Glass.shader").read_text("utf-8")
COMMANDS = seed("shaderlab.txt").split("\n\n")
KEYWORDS = [
    word
    for choices in vars(keywords).values()
    if isinstance(choices, keywords.Keywords)
    for word in choices.meanings
]
VALUES = [0, 1, 5, True, -1, 0.5, 2**70, 10**400, float("nan"), float("inf"), "One", "", None, ()]
PARTS = [rhi.blend_state, rhi.depth_stencil_state, rhi.rasterizer_state, rhi.sampler_state]


def properties(random):
    return {name: random.choice([1, random.choice(VALUES)]) for name in ("_Value", "bWrite")}


def read_back(random, text, dialect):
    usual = rhi.sampler_state if "Sampler" in text else rhi.render_state
    state = random.choice([usual] * 12 + PARTS)(text, properties(random))
    printed = dialect.to_text(state)
    try:
        (rhi.sampler_state if "Sampler" in printed else rhi.render_state)(printed)
    except rhi.Error as error:
        raise AssertionError(f"{text!r} prints as {printed!r}") from error


def unreal(random, folder):
    read_back(random, mutate_text(random, random.choice(CPP), rhi.unreal.__all__), rhi.unreal)


def shaderlab(random, folder):
    if random.random() < 0.7:
        read_back(random, mutate_text(random, random.choice(COMMANDS), KEYWORDS), rhi.shaderlab)
        return
    data = mutate_text(random, GLASS, KEYWORDS).encode()
    (path := folder / "a.shader").write_bytes(random.choice([data, mutate_bytes(random, data)]))
    for state in rhi.shaderlab.load(path, properties(random)):
        rhi.shaderlab.to_text(state)
