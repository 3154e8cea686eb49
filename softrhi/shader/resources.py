"""Resources, as a shader uses them. The public methods of a texture are the language's."""

from __future__ import annotations

from dataclasses import dataclass, replace

from softrhi.jit.lanes import F32, I32
from softrhi.shader import builder
from softrhi.shader.access import index_scalar
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.ir import BufferLength, Read, TextureCall
from softrhi.shader.types import FLOAT, INT, Numeric, SamplerType, TextureType, Type, vector
from softrhi.shader.values import Typed, convert, known, type_of, unpack


@dataclass(frozen=True)
class Sampler:
    _name: str
    _type: SamplerType
    __name__ = "Sampler"


@dataclass(frozen=True)
class Texture:
    """An array takes `layer=` wherever it takes coordinates. `offset=` is in whole texels."""

    _name: str
    _type: TextureType
    _sampler: str | None = None  # without one, the sampler state that the texture carries

    @property
    def __name__(self) -> str:
        return repr(self._type)

    def with_sampler(self, sampler: object) -> Texture:
        if not isinstance(sampler, Sampler):
            raise Mistake(f"expected a Sampler parameter, not {type_of(sampler)}")
        return replace(self, _sampler=sampler._name)

    def sample(
        self, uv: object, bias: object = None, *, layer: object = None, offset: object = None
    ) -> Typed:
        builder.require_stage("fragment", "sample", "; here, use sample_level(uv, 0)")
        optional = {} if bias is None else {"bias": convert(bias, FLOAT)}
        return self._sample("sample", self._color, uv, layer, offset, **optional)

    def sample_level(
        self, uv: object, lod: object, *, layer: object = None, offset: object = None
    ) -> Typed:
        return self._sample("sample", self._color, uv, layer, offset, lod=convert(lod, FLOAT))

    def sample_grad(
        self, uv: object, dx: object, dy: object, *, layer: object = None, offset: object = None
    ) -> Typed:
        dx, dy = convert(dx, self._coordinates), convert(dy, self._coordinates)
        return self._sample("sample", self._color, uv, layer, offset, dx=dx, dy=dy)

    def sample_compare(
        self, uv: object, depth: object, *, layer: object = None, offset: object = None
    ) -> Typed:
        builder.require_stage("fragment", "sample_compare", "; here, use sample_compare_level")
        return self._sample("sample", FLOAT, uv, layer, offset, reference=convert(depth, FLOAT))

    def sample_compare_level(
        self,
        uv: object,
        depth: object,
        lod: object = 0,
        *,
        layer: object = None,
        offset: object = None,
    ) -> Typed:
        depth, lod = convert(depth, FLOAT), convert(lod, FLOAT)
        return self._sample("sample", FLOAT, uv, layer, offset, reference=depth, lod=lod)

    def gather(
        self, uv: object, channel: object = 0, *, layer: object = None, offset: object = None
    ) -> Typed:
        if known(channel) not in range(4):
            raise Mistake("the channel to gather must be a constant from 0 to 3")
        result = vector(4, self._type.dtype)
        return self._sample("gather", result, uv, layer, offset, channel=convert(channel, INT))

    def gather_compare(
        self, uv: object, depth: object, *, layer: object = None, offset: object = None
    ) -> Typed:
        return self._sample("gather", vector(4), uv, layer, offset, reference=convert(depth, FLOAT))

    def load(
        self, xy: object, level: object = 0, *, layer: object = None, sample: object = None
    ) -> Typed:
        self._require(not self._type.dimension.is_cube, "has no texel coordinates to load from")
        which = self._layer(layer)
        if self._type.multisampled:
            self._require(sample is not None, "needs `sample=`")
            which["layer"] = convert(sample, INT)  # samples are stored as layers are
        else:
            self._require(sample is None, "takes no `sample=`")
        at, level = convert(xy, self._texel), convert(level, INT)
        return self._call("load", self._color, at=at, level=level, **which)

    def size(self, level: object = 0) -> Typed:
        return self._call("size", self._texel, level=convert(level, INT))

    def level_count(self) -> Typed:
        return self._call("level_count", INT)

    def layer_count(self) -> Typed:
        self._require(self._type.dimension.is_array, "has no layers to count")
        return self._call("layer_count", INT)

    def sample_count(self) -> Typed:
        self._require(self._type.multisampled, "has no samples to count")
        return self._call("layer_count", INT)

    @property
    def _color(self) -> Numeric:
        return FLOAT if self._type.depth else vector(4, self._type.dtype)

    @property
    def _coordinates(self) -> Numeric:
        return vector(self._type.dimension.coordinates)

    @property
    def _texel(self) -> Numeric:
        return vector(self._type.dimension.axes, I32)

    def _require(self, holds: bool, complaint: str) -> None:
        if not holds:
            raise Mistake(f"a {self._type} {complaint}")

    def _layer(self, layer: object) -> dict[str, Typed]:
        if layer is None:
            self._require(not self._type.dimension.is_array, "needs `layer=`")
            return {}
        self._require(self._type.dimension.is_array, "takes no `layer=`")
        return {"layer": convert(layer, INT)}

    def _sample(
        self, method: str, result: Numeric, uv: object, layer: object, offset: object, **more: Typed
    ) -> Typed:
        of = self._type
        self._require(not of.multisampled, "cannot be sampled; use load(xy, sample=k)")
        self._require(method != "gather" or of.dimension.axes == 2, "cannot be gathered from")
        self._require("reference" not in more or of.dtype == F32, "cannot be compared with")
        if offset is not None:
            self._require(not of.dimension.is_cube, "takes no `offset=`")
            more["offset"] = convert(offset, self._texel)
        at = convert(uv, self._coordinates)
        return self._call(method, result, at=at, **self._layer(layer), **more)

    def _call(self, method: str, result: Numeric, **arguments: Typed) -> Typed:
        sizes = tuple((name, len(each.parts)) for name, each in arguments.items())
        call = TextureCall(self._name, self._sampler, method, sizes)
        operands = [part for argument in arguments.values() for part in argument.parts]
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
