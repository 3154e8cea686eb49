"""Unreal's `TStatic...State` templates as Python objects.

A template is its list of parameters and a function from their meanings to a state. Arguments are
checked by type, since `BF_SourceAlpha == BO_ReverseSubtract` would let a misplaced one through.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, lru_cache
from numbers import Integral
from typing import Any, Generic, NamedTuple, TypeVar

from softrhi.dialects.syntax import quoted
from softrhi.dialects.unreal.enums import ENUMS, MEMBERS, EBlendOperation, members
from softrhi.errors import ValidationError
from softrhi.limits import MAX_TARGETS
from softrhi.state.blend import BlendState, TargetBlend
from softrhi.state.depth_stencil import NO_STENCIL, DepthStencilState, StencilFace
from softrhi.state.rasterizer import RasterizerState
from softrhi.state.sampler import MAX_ANISOTROPY, SamplerState

State = TypeVar("State")

ENGINE_ANISOTROPY = 8  # stands for the r.MaxAnisotropy setting, which MaxAnisotropy=0 asks for


class MisplacedArgument(ValidationError):
    """`index` counts the template's arguments from 0."""

    index = 0


class Parameter(NamedTuple):
    """The default gives the type. `numbers` are the plain integers that it takes."""

    name: str
    default: Any
    numbers: range = range(0)

    @property
    def choices(self) -> list[Any]:
        kind = type(self.default)
        if not hasattr(self.default, "meaning"):
            return []
        return members(ENUMS["ECompareFunction"] if self.default.name[:3] == "CF_" else kind)

    def accepts(self, argument: object) -> bool:
        if hasattr(argument, "meaning"):
            same_type = type(argument) is type(self.default)
            return same_type or any(argument is choice for choice in self.choices)
        return isinstance(argument, Integral) and int(argument) in self.numbers

    @property
    def expected(self) -> str:
        if self.choices:
            return f"one of {', '.join(map(repr, self.choices))}"
        if isinstance(self.default, bool):
            return "true or false"
        return f"an integer from {self.numbers[0]} to {self.numbers[-1]}"


def _enum(name: str, default: str) -> Parameter:
    return Parameter(name, MEMBERS[default])


def _flag(name: str, default: bool) -> Parameter:
    return Parameter(name, default, range(2))


@cache
def _interned(state: Any) -> Any:
    return state


@dataclass(frozen=True, eq=False, repr=False)
class StaticState(Generic[State]):
    """A template with its arguments. Give them as `Template[a, b]` or `Template(a, b)`."""

    name: str
    parameters: tuple[Parameter, ...]
    build: Callable[..., State]
    arguments: tuple[Any, ...] = ()

    def __call__(self, *arguments: Any) -> "StaticState[State]":
        parameters = self.parameters
        if self._omits_mask(arguments):
            parameters = parameters[1:]
        for index, argument in enumerate(arguments):
            if index == len(parameters):
                raise self._misplaced(index, f"is one too many: it takes {len(parameters)}")
            if not (parameter := parameters[index]).accepts(argument):
                given = repr(argument) if hasattr(argument, "meaning") else quoted(argument)
                raise self._misplaced(
                    index, f"is {parameter.name}, which takes {parameter.expected}; not {given}"
                )
        omitted = [self.parameters[0].default] * (len(self.parameters) - len(parameters))
        return StaticState(self.name, self.parameters, self.build, (*omitted, *arguments))

    def __getitem__(self, arguments: Any) -> "StaticState[State]":
        return self(*arguments) if isinstance(arguments, tuple) else self(arguments)

    def GetRHI(self) -> State:
        """The one shared object for this state."""
        return _instantiate(self.name, *self.arguments)  # type: ignore[no-any-return]

    GetStaticState = GetRHI

    def CreateRHI(self) -> State:
        """A new object, equal to `GetRHI()`."""
        return copy(self.GetRHI())

    def _omits_mask(self, arguments: Sequence[Any]) -> bool:
        """Epic's API page writes one target's equation with no write mask before it."""
        fits = self.build is _blend and 0 < len(arguments) < len(TARGET_PARAMETERS)
        return fits and isinstance(arguments[0], EBlendOperation)

    def _misplaced(self, index: int, problem: str) -> MisplacedArgument:
        error = MisplacedArgument(f"argument {index + 1} of {self.name} {problem}")
        error.index = index
        return error

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.arguments))})"


@lru_cache(maxsize=4096, typed=True)
def _instantiate(name: str, *arguments: Any) -> Any:
    template = TEMPLATES[name]
    defaults = (parameter.default for parameter in template.parameters[len(arguments) :])
    meanings = (getattr(value, "meaning", value) for value in (*arguments, *defaults))
    return _interned(template.build(*meanings))


TARGET_PARAMETERS = {
    "ColorWriteMask": "CW_RGBA",
    "ColorBlendOp": "BO_Add",
    "ColorSrcBlend": "BF_One",
    "ColorDestBlend": "BF_Zero",
    "AlphaBlendOp": "BO_Add",
    "AlphaSrcBlend": "BF_One",
    "AlphaDestBlend": "BF_Zero",
}
_ALPHA_TO_COVERAGE = _flag("bUseAlphaToCoverage", False)


@lru_cache(maxsize=1024)
def _target(mask: str, op: str, src: str, dst: str, *alpha: str) -> TargetBlend:
    alpha_op, alpha_src, alpha_dst = alpha
    return TargetBlend(src, dst, op, alpha_src, alpha_dst, alpha_op, mask)


def _blend(*meanings: Any) -> BlendState:
    each = len(TARGET_PARAMETERS)
    targets = [_target(*meanings[n * each : (n + 1) * each]) for n in range(MAX_TARGETS)]
    return BlendState(targets, alpha_to_coverage=meanings[-1])


def _write_masks(*meanings: Any) -> BlendState:
    targets = [TargetBlend(write_mask=mask) for mask in meanings[:-1]]
    return BlendState(targets, alpha_to_coverage=meanings[-1])


def _face_parameters(face: str) -> tuple[Parameter, ...]:
    return (
        _flag(f"bEnable{face}Stencil", False),
        _enum(f"{face}StencilTest", "CF_Always"),
        _enum(f"{face}StencilFailStencilOp", "SO_Keep"),
        _enum(f"{face}DepthFailStencilOp", "SO_Keep"),
        _enum(f"{face}PassStencilOp", "SO_Keep"),
    )


def _depth_stencil(write: bool, test: str, *stencil: Any) -> DepthStencilState:
    """Either flag turns the stencil test on, and back faces follow the front without theirs."""
    (use_front, *front), (use_back, *back), masks = stencil[:5], stencil[5:10], stencil[10:]
    front_face = StencilFace(*front) if use_front or use_back else NO_STENCIL
    back_face = StencilFace(*back) if use_back else front_face
    return DepthStencilState(test, write, front_face, back_face, *masks)


def _rasterizer(fill: str, cull: str, third: object, _multisample: bool) -> RasterizerState:
    return RasterizerState(cull=cull, fill=fill, depth_clamp=third == "clamp")


def _sampler(
    filters: tuple[str, str, bool],
    u: str,
    v: str,
    w: str,
    bias: int,
    anisotropy: int,
    border_argb: int,
    compare: str | None,
) -> SamplerState:
    within, between, anisotropic = filters
    return SamplerState(
        within,
        mipmap_filter=between,
        address_mode_u=u,
        address_mode_v=v,
        address_mode_w=w,
        lod_bias=bias,
        max_anisotropy=(anisotropy or ENGINE_ANISOTROPY) if anisotropic else 1,
        border_color=[(border_argb >> shift & 0xFF) / 0xFF for shift in (16, 8, 0, 24)],
        compare=compare,
    )


TStaticBlendState = StaticState(
    "TStaticBlendState",
    (
        *(
            _enum(f"RT{n}{name}", default)
            for n in range(MAX_TARGETS)
            for name, default in TARGET_PARAMETERS.items()
        ),
        _ALPHA_TO_COVERAGE,
    ),
    _blend,
)
TStaticBlendStateWriteMask = StaticState(
    "TStaticBlendStateWriteMask",
    (*(_enum(f"RT{n}ColorWriteMask", "CW_RGBA") for n in range(MAX_TARGETS)), _ALPHA_TO_COVERAGE),
    _write_masks,
)
TStaticDepthStencilState = StaticState(
    "TStaticDepthStencilState",
    (
        _flag("bEnableDepthWrite", True),
        _enum("DepthTest", "CF_DepthNearOrEqual"),
        *_face_parameters("FrontFace"),
        *_face_parameters("BackFace"),
        Parameter("StencilReadMask", 0xFF, range(0x100)),
        Parameter("StencilWriteMask", 0xFF, range(0x100)),
    ),
    _depth_stencil,
)
TStaticRasterizerState = StaticState(
    "TStaticRasterizerState",
    (
        _enum("FillMode", "FM_Solid"),
        _enum("CullMode", "CM_None"),
        # Unreal 4 has the flag bEnableLineAA in this place.
        Parameter("DepthClipMode", MEMBERS["DepthClip"], range(2)),
        _flag("bEnableMSAA", True),
    ),
    _rasterizer,
)
TStaticSamplerState = StaticState(
    "TStaticSamplerState",
    (
        _enum("Filter", "SF_Point"),
        *(_enum(f"Address{axis}", "AM_Clamp") for axis in "UVW"),
        Parameter("MipBias", 0, range(-16, 16)),
        Parameter("MaxAnisotropy", 1, range(MAX_ANISOTROPY + 1)),
        Parameter("BorderColor", 0, range(1 << 32)),
        _enum("SamplerComparisonFunction", "SCF_Never"),
    ),
    _sampler,
)
TStaticBlendStateRHI = TStaticBlendState  # the spelling of Epic's API page

TEMPLATES: dict[str, StaticState[Any]] = {
    name: template for name, template in dict(globals()).items() if name.startswith("TStatic")
}
