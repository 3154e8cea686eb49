"""Textures and buffers, as a shader uses them. Their public methods are the language's."""

from dataclasses import dataclass

from softrhi.jit.emitter import DType
from softrhi.jit.lanes import I32
from softrhi.shader import builder
from softrhi.shader.access import index_scalar
from softrhi.shader.ir import BufferLength, Read, TextureCall
from softrhi.shader.types import FLOAT, INT, Numeric, Type, vector
from softrhi.shader.values import Typed, convert, unpack

_UV, _TEXEL = vector(2), vector(2, I32)


@dataclass(frozen=True)
class Texture:
    _name: str
    _dtype: DType
    __name__ = "Texture2D"

    def sample(self, uv: object, bias: object = None) -> Typed:
        builder.require_stage("fragment", "sample", "; here, use sample_level(uv, 0)")
        optional = [] if bias is None else [convert(bias, FLOAT)]
        return self._call("sample", self._color, convert(uv, _UV), *optional)

    def sample_level(self, uv: object, lod: object) -> Typed:
        return self._call("sample_level", self._color, convert(uv, _UV), convert(lod, FLOAT))

    def sample_grad(self, uv: object, dx: object, dy: object) -> Typed:
        return self._call("sample_grad", self._color, *(convert(v, _UV) for v in (uv, dx, dy)))

    def sample_compare(self, uv: object, depth: object) -> Typed:
        builder.require_stage("fragment", "sample_compare")
        return self._call("sample_compare", FLOAT, convert(uv, _UV), convert(depth, FLOAT))

    def load(self, xy: object, level: object = 0) -> Typed:
        return self._call("load", self._color, convert(xy, _TEXEL), convert(level, INT))

    def size(self, level: object = 0) -> Typed:
        return self._call("size", _TEXEL, convert(level, INT))

    @property
    def _color(self) -> Numeric:
        return vector(4, self._dtype)

    def _call(self, method: str, result: Numeric, *arguments: Typed) -> Typed:
        call = TextureCall(self._name, method, tuple(len(each.parts) for each in arguments))
        operands = [part for argument in arguments for part in argument.parts]
        return Typed(result, tuple(builder.apply(call, operands, result.dtypes)))


@dataclass(frozen=True)
class Buffer:
    name: str
    element: Type

    def length(self) -> Typed:
        return Typed(INT, tuple(builder.apply(BufferLength(self.name), [], [I32])))

    def item(self, index: object) -> object:
        dtypes = self.element.dtypes
        parts = builder.apply(Read(self.name, dtypes), [index_scalar(index)], dtypes)
        return unpack(Typed(self.element, tuple(parts)))
