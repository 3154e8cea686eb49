"""The names of types, as annotations spell them.

To a type checker they are `Any`, since it cannot follow swizzles or broadcasting.
"""

from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, get_origin

import numpy as np

from softrhi.jit.lanes import BOOL, F32, I32, U32
from softrhi.shader.ir import Constant
from softrhi.shader.python.constants import as_value
from softrhi.shader.types import Interpolation, Numeric, Role
from softrhi.shader.values import construct


@dataclass(frozen=True, repr=False)
class NumericName:
    type: Numeric

    def __call__(self, *components: object) -> Any:
        """Outside a shader, a NumPy value, which a shader can capture or take as a uniform."""
        parts = construct(self.type, *map(as_value, components)).parts
        numbers = [part.value for part in parts if isinstance(part, Constant)]
        return np.array(numbers, self.type.dtype).reshape(self.type.shape)[()]

    def __repr__(self) -> str:
        return repr(self.type)


@dataclass(frozen=True)
class GenericName:
    name: str
    arguments: tuple[object, ...] = ()

    def __getitem__(self, arguments: object) -> "GenericName":
        return GenericName(self.name, arguments if isinstance(arguments, tuple) else (arguments,))


uint: Any = NumericName(Numeric(U32))
vec2: Any = NumericName(Numeric(F32, (2,)))
vec3: Any = NumericName(Numeric(F32, (3,)))
vec4: Any = NumericName(Numeric(F32, (4,)))
ivec2: Any = NumericName(Numeric(I32, (2,)))
ivec3: Any = NumericName(Numeric(I32, (3,)))
ivec4: Any = NumericName(Numeric(I32, (4,)))
uvec2: Any = NumericName(Numeric(U32, (2,)))
uvec3: Any = NumericName(Numeric(U32, (3,)))
uvec4: Any = NumericName(Numeric(U32, (4,)))
bvec2: Any = NumericName(Numeric(BOOL, (2,)))
bvec3: Any = NumericName(Numeric(BOOL, (3,)))
bvec4: Any = NumericName(Numeric(BOOL, (4,)))
mat2: Any = NumericName(Numeric(F32, (2, 2)))
mat3: Any = NumericName(Numeric(F32, (3, 3)))
mat4: Any = NumericName(Numeric(F32, (4, 4)))

Array: Any = GenericName("Array")
Buffer: Any = GenericName("Buffer")
Sampler: Any = GenericName("Sampler")
Texture1D: Any = GenericName("Texture1D")
Texture2D: Any = GenericName("Texture2D")
Texture2DArray: Any = GenericName("Texture2DArray")
Texture2DMultisampled: Any = GenericName("Texture2DMultisampled")
TextureCube: Any = GenericName("TextureCube")
TextureCubeArray: Any = GenericName("TextureCubeArray")
Texture3D: Any = GenericName("Texture3D")

_T = TypeVar("_T")
Flat = Annotated[_T, Interpolation.FLAT]
NoPerspective = Annotated[_T, Interpolation.NO_PERSPECTIVE]
Centroid = Annotated[_T, Interpolation.CENTROID]
PerSample = Annotated[_T, Interpolation.PER_SAMPLE]

Depth = Annotated[float, Role.DEPTH]
SampleMask = Annotated[uint, Role.SAMPLE_MASK]
SecondSource = Annotated[vec4, Role.SECOND_SOURCE]

TYPE_NAMES = [
    name
    for name, value in globals().items()
    if isinstance(value, NumericName | GenericName) or get_origin(value) is Annotated
]
