"""`rhi.wgsl`. What it learns of a text is kept on disk, so a text seen before is never parsed."""

from __future__ import annotations

import hashlib
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from types import MappingProxyType
from typing import Any

import numpy as np

from softrhi.errors import ArgumentTypeError, ShaderError, ValidationError
from softrhi.jit.cache import load_code
from softrhi.limits import MAX_TARGETS, MAX_WGSL_CHARACTERS
from softrhi.shader.diagnostics import suggestion
from softrhi.shader.program import Code, Program, Shader, Stage
from softrhi.shader.wgsl.reflection import EntryPoint, Override
from softrhi.state.values import integer, unknown

_RECALLED_IN_MEMORY, _TRANSLATED_IN_MEMORY = 512, 32


def _reflect(name: str, text: str) -> Any:
    from softrhi.shader.wgsl import entry  # The compiler loads only on a miss.

    return entry.reflect(name, text)


@lru_cache(_TRANSLATED_IN_MEMORY)
def _translate(*request: Any) -> Program:
    from softrhi.shader.wgsl import entry

    return entry.translate(*request)


def _code(*request: Any) -> Code:
    return _translate(*request).code()


def _outline(*request: Any) -> Program:
    """All but the IR, which is needed only if the machine code has left the cache."""
    return replace(_translate(*request), code=Code)  # type: ignore[arg-type]


@lru_cache(_RECALLED_IN_MEMORY)
def _recall(work: Callable[..., Any], name: str, text: str, *details: object) -> Any:
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
    key = f"WGSL {work.__name__} {name!a} {digest} {details!a}"
    return load_code(key, lambda: pickle.dumps(work(name, text, *details)), pickle.loads)


def wgsl(source: str, name: str = "<wgsl>") -> ShaderModule:
    """Parse and check WGSL text. Errors call it `name`."""
    for what, given in (("source", source), ("name", name)):
        if not isinstance(given, str):
            raise ArgumentTypeError(f"wgsl: {what} must be a str, not {type(given).__name__}")
    if len(source) > MAX_WGSL_CHARACTERS:
        raise ShaderError(f"{name} is too long; the limit is {MAX_WGSL_CHARACTERS:,} characters")
    return ShaderModule(str(source).removeprefix("\N{BYTE ORDER MARK}"), str(name))


class ShaderModule:
    """Checked WGSL, from `rhi.wgsl`. `create_pipeline` takes it, or the shaders that it gives."""

    def __init__(self, source: str, name: str) -> None:
        self._source, self._name = source, name
        self._entry_points, self._overrides = _recall(_reflect, name, source)

    @property
    def entry_points(self) -> Mapping[str, EntryPoint]:
        return MappingProxyType(self._entry_points)

    @property
    def overrides(self) -> Sequence[Override]:
        return tuple(self._overrides)

    def __repr__(self) -> str:
        return f"<ShaderModule {self._name}: {', '.join(self._entry_points) or 'no entry points'}>"

    def shader(
        self,
        stage: Stage,
        entry_point: str | None = None,
        constants: Mapping[str | int, float] | None = None,
        *,
        targets: Sequence[int | None] | None = None,
        prefix: str = "",
    ) -> Shader:
        """One stage. `entry_point` is needed only if the module has several of that stage.

        `constants` sets overrides, by id if they have one, or by name. `targets` gives the location
        that each colour target takes, or None to leave it alone. `prefix` goes before the stage's
        names in `uniforms`.
        """
        name = self._find(stage, entry_point)
        if not isinstance(prefix, str) or not isinstance(targets, list | tuple | range | None):
            raise ArgumentTypeError("shader: prefix must be a str, and targets a list")
        if targets is not None:
            location = partial(integer, "shader: a target's location", low=0, high=MAX_TARGETS - 1)
            targets = tuple(None if each is None else location(each) for each in targets)
        request = self._name, self._source, stage, name, self._values(constants), targets, prefix
        program = replace(_recall(_outline, *request), code=partial(_code, *request))
        return Shader(stage, name, lambda: program)

    def _find(self, stage: str, entry_point: object) -> str:
        if stage == "compute":
            raise ShaderError("shader: softrhi has no compute shaders")
        if stage not in ("vertex", "fragment"):
            raise unknown("shader: stage", stage, ("vertex", "fragment"))
        names = [each.name for each in self.entry_points.values() if each.stage == stage]
        if entry_point is None and len(names) == 1:
            return names[0]
        if isinstance(entry_point, str) and entry_point in names:
            return entry_point
        has = ", ".join(f"`{name}`" for name in names) or "none"
        wanted = "one" if entry_point is None else f"`{entry_point}` as a"
        advice = "; choose with module.shader(stage, entry_point)" if names[1:] else ""
        raise ShaderError(
            f"expected {wanted} @{stage} function, but {self._name} has {has}{advice}"
        )

    def _values(self, constants: object) -> tuple[tuple[str, float], ...]:
        """By the overrides' names. As in WebGPU, one that has an id goes only by that."""
        if not isinstance(constants, Mapping | None):
            raise ArgumentTypeError(f"shader: constants must be a dict, not {constants!r:.60}")
        names = {
            each.name if each.id is None else str(each.id): each.name for each in self._overrides
        }
        values = {}
        for key, value in (constants or {}).items():
            if str(key) not in names:
                has_id = key in names.values()
                advice = "; give it by its @id" if has_id else suggestion(str(key), names)
                raise ValidationError(f"shader: {self._name} has no constant `{key}`{advice}")
            if not isinstance(value, int | float | np.integer | np.floating | np.bool_):
                raise ArgumentTypeError(f"shader: `{key}` must be a number, not {value!r:.60}")
            number = value.item() if isinstance(value, np.generic) else value
            if not -sys.float_info.max <= number <= sys.float_info.max:
                raise ValidationError(f"shader: `{key}` must be finite")
            values[names[str(key)]] = number + 0.0  # a float, and never -0.0, which equals 0.0
        return tuple(sorted(values.items()))
