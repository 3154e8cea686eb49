"""From annotations to types.

Under `from __future__ import annotations` they are text, and may name classes that were local to
the code around the shader. Nothing but that code's frame holds those, so they are taken from it.
"""

import inspect
import sys
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Annotated, Any, ForwardRef, NamedTuple, get_args, get_origin

from softrhi.shader.diagnostics import Mistake
from softrhi.shader.python.constants import check_size
from softrhi.shader.python.vocabulary import GenericName, NumericName
from softrhi.shader.types import (
    BOOLEAN,
    FLOAT,
    INT,
    UINT,
    ArrayType,
    BufferType,
    Interpolation,
    Mark,
    Numeric,
    ResourceType,
    Role,
    SamplerType,
    Static,
    Struct,
    TextureType,
    Type,
)
from softrhi.state.dimension import Dimension

SCALAR_TYPES: dict[object, Numeric] = {float: FLOAT, int: INT, bool: BOOLEAN}
_TEXTURE_TYPES = {
    repr(of): of
    for of in (*(TextureType(dimension=each) for each in Dimension), TextureType(multisampled=True))
}


class Declared(NamedTuple):
    type: Type | ResourceType
    mark: Mark | None = None


def is_struct(thing: object) -> bool:
    return isinstance(thing, type) and issubclass(thing, tuple) and hasattr(thing, "_fields")


def enclosing_names(function: FunctionType) -> dict[str, Any]:
    """What an annotation could name among the locals of the running code around a function."""
    names: dict[str, Any] = {}
    code, frame = function.__code__, inspect.currentframe()
    kinds = type | int | NumericName | GenericName | ModuleType
    while frame := frame and frame.f_back:
        around = code.co_qualname.startswith(f"{frame.f_code.co_qualname}.")
        if around and frame.f_code.co_filename == code.co_filename:
            for name, value in frame.f_locals.items():
                if isinstance(value, kinds) or get_origin(value):
                    names.setdefault(name, value)
    return names


class Annotations:
    def __init__(self, names: dict[str, Any], within: tuple[type, ...] = ()) -> None:
        self.names, self.within = names, within

    def declared(self, annotation: Any) -> Declared:
        if isinstance(annotation, str | ForwardRef):
            text = annotation if isinstance(annotation, str) else annotation.__forward_arg__
            try:
                value = eval(text, self.names)
            except Exception as error:
                raise Mistake(f"cannot evaluate the annotation `{text}`: {error}") from None
            return self.declared(value)
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            inner = self.declared(arguments[0])
            marks = {
                each for each in (inner.mark, *arguments) if isinstance(each, Interpolation | Role)
            }
            if len(marks) > 1:
                raise Mistake(
                    "a type takes only one of Flat, NoPerspective, Centroid and PerSample"
                )
            return Declared(inner.type, next(iter(marks), None))
        if origin is tuple:
            return Declared(self._struct(arguments))
        return Declared(self._unmarked(annotation))

    def data(self, annotation: Any) -> Type:
        of = self.declared(annotation).type
        if isinstance(of, ResourceType | Static):
            raise Mistake(f"{of} cannot be part of another type")
        return of

    def _unmarked(self, annotation: Any) -> Type | ResourceType:
        match annotation:
            case None:
                return Static(None)
            case type() if annotation in SCALAR_TYPES:
                return SCALAR_TYPES[annotation]
            case type() if is_struct(annotation):
                return self.named_tuple(annotation)
            case NumericName(of):
                return of
            case GenericName("Array", (element, int(count))) if count > 0:
                check_size(len(self.data(element).dtypes) * count)
                return ArrayType(self.data(element), count)
            case GenericName("Buffer", (element,)):
                return BufferType(self.data(element))
            case GenericName("Sampler", ()):
                return SamplerType()
            case GenericName("Sampler"):
                raise Mistake("Sampler is written without brackets")
            case GenericName(name, ()) if name in _TEXTURE_TYPES:
                return _TEXTURE_TYPES[name]
            case GenericName(name, (element,)) if name in _TEXTURE_TYPES and (
                self.data(element) in (FLOAT, INT, UINT)
            ):
                return replace(_TEXTURE_TYPES[name], dtype=self.data(element).dtypes[0])
            case GenericName(name):
                example = {"Array": "vec3, 8", "Buffer": "vec4"}.get(name, "uint")
                raise Mistake(f"{name} is written like {name}[{example}]")
        raise Mistake(f"`{getattr(annotation, '__name__', annotation)}` is not a shader type")

    def named_tuple(self, kind: Any) -> Struct:
        hints = next(filter(None, map(inspect.get_annotations, kind.__mro__)), {})
        if kind in self.within:
            raise Mistake(f"{kind.__name__} cannot contain itself")
        if not kind._fields or not hints.keys() >= set(kind._fields):
            raise Mistake(f"{kind.__name__} needs fields with types, as in `color: vec4`")
        names = self.names
        if kind.__module__ != names.get("__name__") and kind.__module__ in sys.modules:
            names = names | vars(sys.modules[kind.__module__])
        try:
            plain = Annotations(names, (*self.within, kind))._struct(
                [hints[f] for f in kind._fields]
            )
        except Mistake as mistake:
            raise Mistake(f"in {kind.__name__}, {mistake}") from None
        return Struct(plain.members, kind._fields, kind.__name__, kind, plain.marks)

    def _struct(self, annotations: Any) -> Struct:
        marks = tuple(self.declared(each).mark for each in annotations)
        return Struct(tuple(map(self.data, annotations)), marks=marks)
