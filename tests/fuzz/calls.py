"""Sequences of device calls with odd sizes, strides, indices and NaNs.

Each runs on one thread and again on three. Since fresh arrays hold different junk each time, equal
results also show that nothing read memory that it had not written.
"""

import math
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np

import softrhi as rhi
from softrhi import shader as s
from softrhi.shader import Buffer, fragment, ivec2, ivec3, vec4, vertex
from softrhi.state.vertex_formats import VERTEX_FORMATS

DEVICES = rhi.Device(1), rhi.Device(3)
SETUPS = 120  # few enough that most cases find their code compiled
FLOATS = [0, -0.0, 1, -1, 1e-40, 1e-8, 255, 1e9, 2**31, -3e38, math.inf, -math.inf, math.nan]
INTEGERS = [-(2**31), -1, 0, 1, 2, 5, 63, 65, 255, 65535, 2**31 - 1, 2**32 - 1, 2**32, 2**64]
ODD = [*INTEGERS, None, 0.5, math.nan, "", "x", b"", (), (1, 1), (0, 0, 0), (-1, 0, 2**31), [None]]
COLORS = [name for name, format in rhi.FORMATS.items() if format.is_color and not format.is_integer]
DEPTHS = [name for name, format in rhi.FORMATS.items() if format.depth]
ATTRIBUTES = [name for name in VERTEX_FORMATS if "int" not in name]
TOPOLOGIES = ["triangle-list", "triangle-strip", "line-list", "line-strip", "point-list"]
KINDS = {
    "1d": s.Texture1D,
    "2d": s.Texture2D,
    "2d-array": s.Texture2DArray,
    "cube": s.TextureCube,
    "cube-array": s.TextureCubeArray,
    "3d": s.Texture3D,
}


class Varyings(NamedTuple):
    position: vec4
    value: vec4
    point_size: float


class Fragment(NamedTuple):
    value: vec4


@vertex
def place(position: vec4, value: vec4, shift: vec4, *, rows: Buffer[vec4], n: int) -> Varyings:
    return Varyings(position + shift / 16, value + rows[s.vertex_index() - n], value.x * 9)


def looked_up(dimension, image, at):
    """Each way of reading a texture of this dimension."""
    if dimension == "1d":
        return image.sample(at.x) + image.load(int(at.y), int(at.z))
    if dimension == "2d":
        return image.sample(at.xy) + image.gather(at.zw) + image.load(ivec2(at.xy), int(at.z))
    if dimension == "2d-array":
        layer = int(at.z)
        return image.sample(at.xy, at.w, layer=layer) + image.load(ivec2(at.xy), layer=layer)
    if dimension == "cube":
        return image.sample(at.xyz) + image.gather(at.wzy)
    if dimension == "cube-array":
        return image.sample_level(at.xyz, at.w, layer=int(at.w))
    return image.sample(at.xyz) + image.load(ivec3(at.wzy), int(at.x))


@cache
def shader_for(dimension):
    kind = KINDS[dimension]

    @fragment
    def shade(v: Fragment, *, image: kind, rows: Buffer[vec4]) -> vec4:
        return looked_up(dimension, image, v.value) + rows[int(v.value.x)]

    return shade


class Setup:
    """All that decides which machine code a case runs."""

    def __init__(self, number):
        pick = Random(number).choice
        self.format, self.depth = pick(COLORS), pick([None, *DEPTHS])
        self.samples, self.order = pick([1, 1, 2, 4, 8]), pick(["submission"] * 3 + ["depth"])
        self.dimension, self.attribute = pick(list(KINDS)), pick(ATTRIBUTES)
        self.texture_format, self.levels = pick([*COLORS, *["rgba8unorm"] * 9]), pick([1, 3])
        modes = ["repeat", "mirror-repeat", "clamp-to-edge", "clamp-to-border"]
        self.sampler = pick(
            [rhi.SamplerState(pick(["nearest", "linear"]), pick(modes))] * 4
            + [rhi.SamplerState(max_anisotropy=16)]
        )
        self.state = {
            "topology": pick(TOPOLOGIES[:1] * 2 + TOPOLOGIES),
            "blend": pick(["opaque", "alpha"]),
            "rasterizer": rhi.RasterizerState(
                fill=pick(["solid"] * 5 + ["wireframe"]),
                conservative=pick([False] * 5 + [True]),
                depth_clamp=pick([False, True]),
            ),
        }


class Case:
    def __init__(self, device, seed):
        self.device, self.random, self.numbers = device, Random(seed), np.random.default_rng(seed)
        self.pick, self.setup = self.random.choice, Setup(seed % SETUPS)
        self.seen = []  # what each call gave or raised

    def oddly(self, call, *arguments, **keywords):
        """Make a good call, or now and then one with an odd argument."""
        if keywords and self.random.random() < 0.15:
            keywords[self.pick(list(keywords))] = self.pick(ODD)
        try:
            result = call(*arguments, **keywords)
        except rhi.Error as error:
            return self.seen.append(type(error))
        self.seen.append(result.tobytes() if isinstance(result, np.ndarray) else None)
        return result

    def small(self, most=6):
        return self.pick([0, self.random.randint(0, most)])

    def scrambled(self, array):
        """The same values, laid out as NumPy allows."""
        match self.random.randrange(8):
            case 0:
                return np.asfortranarray(array)
            case 1:
                return np.flip(np.flip(array).copy())
            case 2:
                return np.stack([array] * 3, axis=-1)[..., 1]
            case 3:
                return array.astype(array.dtype.newbyteorder())
            case 4:
                return np.ndarray(array.shape, array.dtype, b"." + array.tobytes(), offset=1)
            case 5:
                return np.broadcast_to(array[:1], array.shape)
        return array

    def floats(self, *shape, dtype=np.float32):
        values = self.numbers.uniform(-1.5, 1.5, shape) * self.pick([1, 1, 1, 40])
        wild = self.numbers.random(shape) < self.pick([0, 0.05, 0.5])
        values[wild] = self.numbers.choice(FLOATS, wild.sum())
        with np.errstate(over="ignore"):
            return self.scrambled(values.astype(dtype))

    def bits(self, *shape, dtype=np.uint8):
        data = self.numbers.bytes(math.prod(shape) * np.dtype(dtype).itemsize)
        return self.scrambled(np.frombuffer(data, dtype).reshape(shape).copy())

    def source(self, array, format):
        """The array itself, a buffer of it, or a view that takes its bytes as `format`."""
        match self.random.randrange(3):
            case 0:
                return array
            case 1:
                return self.device.create_buffer(array)
        raw = self.device.create_raw_buffer(array)
        self.raw_buffers.append(raw)
        stride = self.pick([None] * 8 + [0, 1, 4, 7, 20])
        return self.oddly(
            raw.view, format=format, offset=self.pick([0] * 8 + [1, 4]), stride=stride
        )

    def make_texture(self):
        setup, sides = self.setup, [4, 5, 8, 9, 63, 66] + [1, 2] * (self.setup.levels == 1)
        width, height, layers = self.pick(sides), self.pick(sides), self.pick([1, 2, 5])
        size = {
            "1d": (self.pick([width, 16384]), 1, 1),
            "2d": (width, height, 1),
            "cube": (width, width, 6),
            "cube-array": (width, width, 6 * layers),
        }.get(setup.dimension, (width, height, layers))
        levels = 1 if setup.dimension == "1d" else setup.levels
        texture = self.device.create_empty_texture(
            size, setup.texture_format, setup.dimension, levels, sampler=setup.sampler
        )
        texture.write_bytes(self.bits(*texture.read_bytes().shape))
        return texture

    def box(self):
        return self.pick([(0, 0, 0), (self.small(), self.small(), self.small(2))])

    def change_texture(self):
        oddly, texture = self.oddly, self.pick(self.textures)
        place = {"level": self.small(2), "origin": self.box()}
        size = self.pick([None, self.box(), (1, 1, 1), (3, 1, 1)])
        match self.random.randrange(6):
            case 0 if (texels := oddly(texture.read, size=size, **place)) is not None:
                oddly(texture.write, array=self.bits(*texels.shape, dtype=texels.dtype), **place)
            case 1 if (data := oddly(texture.read_bytes, size=size, **place)) is not None:
                oddly(texture.read_bytes, size=size, out=self.bits(*data.shape), **place)
                oddly(texture.write_bytes, data=self.bits(*data.shape), **place)
            case 2:
                to = {f"destination_{name}": value for name, value in place.items()}
                other = self.pick(self.textures)
                oddly(self.device.copy_texture, other, texture, size=size, **to)
            case 3:
                part = {"first_level": self.small(2), "first_layer": self.small(2)}
                layers = self.pick([None, 1, 6])
                view = oddly(texture.view, self.pick([None, *KINDS]), layers=layers, **part)
                self.textures += [view] if view else []
            case 4 if target := oddly(texture.target, level=self.small(2), layer=self.small()):
                with self.device.render_pass([target], clear=self.pick(FLOATS[:4])):
                    oddly(texture.read, **place)
                oddly(target.read, sample=None)

    def change_buffer(self):
        if self.raw_buffers:
            one, other = self.pick(self.raw_buffers), self.pick(self.raw_buffers)
            self.oddly(one.write, data=self.bits(self.small(40)), offset=self.small(40))
            self.oddly(one.clear, offset=self.small(), size=self.small())
            self.oddly(self.device.copy_buffer, one, self.small(), other, 0, size=self.small(99))
            self.oddly(other.read, offset=self.small(), size=None)

    def draw(self, commands, pipeline):
        count = self.pick([0, 1, 3, 4, 15, 17, 33, 100])
        positions = np.array(self.floats(count, 4))
        if self.random.random() < 0.7:
            positions[:, 2:] = 0.5, 1
        attributes = {
            "position": self.source(self.scrambled(positions), "float32x4"),
            "value": self.source(self.floats(count, 4), self.setup.attribute),
        }
        indices = None
        if self.random.random() < 0.6:
            dtype = self.pick(["uint16", "uint32"])
            indices = self.numbers.integers(0, max(count - 2, 1), self.pick([0, 2, 6, 50]), dtype)
            indices[:: self.pick([3, 7])] = self.pick([0] * 6 + [count, np.iinfo(dtype).max])
            indices = self.source(self.scrambled(indices), dtype)
        rows = self.floats(self.small(), 4)
        rows = self.pick([self.device.create_buffer(rows), self.device.create_raw_buffer(rows)])
        image = self.pick(self.textures[:2] * 4 + self.textures)
        inputs = {
            "attributes": attributes,
            "indices": indices,
            "uniforms": {"image": image, "rows": rows, "n": self.pick(INTEGERS[:-3])},
            "instance_attributes": {"shift": self.device.create_buffer(self.floats(3, 4))},
            "primitive_restart": self.random.random() < 0.3,
        }
        if self.random.random() < 0.2:
            words = [self.pick([0, 0, 1, 1, 3, 3, 2**31, 2**32 - 1]) for _ in range(10)]
            raw = self.device.create_raw_buffer(np.uint32(words))
            self.oddly(commands.draw_indirect, pipeline, raw, draws=self.small(2) + 1, **inputs)
            return
        numbers = {
            "first": self.pick([0, 0, 1, [0, 2]]),
            "count": self.pick([None, None, 3, [3, 1]]),
        }
        numbers |= {"base_vertex": self.pick([0] * 8 + [1, -1]), "first_instance": self.small(2)}
        self.oddly(commands.draw, pipeline, instances=None, **numbers, **inputs)

    def change_state(self, commands):
        x, y, width, height = (self.pick([0, 1, 7, 64, 200, 16384]) for _ in range(4))
        box = {"x": self.pick([x, -x]), "y": self.pick([y, -y]), "width": width, "height": height}
        self.oddly(self.pick([commands.set_viewport, commands.set_scissor]), **box)
        self.oddly(commands.set_blend_constant, color=self.floats(4))

    def blend_arrays(self):
        shape = self.pick([0, 1, 5, 130]), self.pick([1, 15, 17, 70]), self.pick([3, 4])
        images = [self.bits(*shape, dtype=self.pick([np.uint8, np.float32])) for _ in range(2)]
        out = self.pick([None, images[1], images[1][::-1]])
        self.oddly(rhi.blend, *images, "alpha", out=out, device=self.device)

    def run(self):
        device, setup, sides = self.device, self.setup, [1, 3, 4, 63, 64, 65, 130]
        size = self.pick([(self.pick(sides), self.pick(sides))] * 30 + [(16384, 1), (1, 16384)])
        formats = filter(None, [setup.format, setup.depth])
        targets = [device.create_render_target(*size, format, setup.samples) for format in formats]
        pipeline = device.create_pipeline(place, shader_for(setup.dimension), **setup.state)
        self.textures, self.raw_buffers = [self.make_texture(), self.make_texture()], []
        changes = [self.change_texture, self.change_buffer, self.blend_arrays]
        for _ in range(self.random.randint(1, 2)):
            self.pick(changes)()
            with device.render_pass(targets[:1], *targets[1:], order=setup.order) as commands:
                for _ in range(self.random.randint(1, 4)):
                    self.draw(commands, pipeline)
                    self.pick([*changes, lambda: self.change_state(commands)])()
            for target in targets:
                self.seen.append(target.read().tobytes())
                pixels = self.oddly(target.read, sample=self.pick([None, self.small(8)]))
                if pixels is not None and self.random.random() < 0.3:
                    self.oddly(target.write, array=self.bits(*pixels.shape, dtype=pixels.dtype))
        return self.seen


def device(random, folder):
    seed = random.getrandbits(32)
    alone, together = (Case(each, seed).run() for each in DEVICES)
    assert alone == together, [n for n, each in enumerate(alone) if each != together[n]]
