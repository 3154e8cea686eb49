"""Part of a plane as shaders read it, with a binding for each sampler that it has met."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from softrhi.device.arrays import Array, allocating
from softrhi.device.textures.plane import Plane
from softrhi.jit.memory import address_of
from softrhi.pipeline.arguments import pack_binding
from softrhi.state.sampler import SamplerState
from softrhi.texel.descriptor import Part, TextureKey, describe, texture_key
from softrhi.texel.layout import Storage

DEFAULT_SAMPLER = SamplerState()
_BINDINGS_KEPT = 64


class _Hold:
    """What a recording keeps. While one lives, its binding's texels do not change."""

    __slots__ = ("__weakref__", "binding")

    def __init__(self, binding: Binding) -> None:
        self.binding = binding


class Binding:
    """`packed` is a draw's argument. It is good while the plane is at `version`."""

    def __init__(
        self,
        storage: Storage,
        pairs: Array | None,
        part: Part,
        sampler: SamplerState,
        key: TextureKey,
    ) -> None:
        self.storage, self.pairs, self.part = storage, pairs, part
        self.sampler, self.key, self.version = sampler, key, -1
        self._descriptor = describe(storage, part, pairs, sampler)
        self.packed = pack_binding(address_of(self._descriptor), 0)
        self._hold: Callable[[], _Hold | None] = lambda: None

    def hold(self) -> object:
        if (hold := self._hold()) is None:
            self._hold = weakref.ref(hold := _Hold(self))
        return hold

    def is_held(self) -> bool:
        return self._hold() is not None


class View:
    def __init__(self, plane: Plane, part: Part, reversed_z: bool) -> None:
        self.plane, self.part, self.reversed_z = plane, part, reversed_z
        self._bindings: dict[int, Binding] = {}  # by the sampler's id, which is quicker to hash

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must describe its own texels: a descriptor holds their address."""
        return View, (self.plane, self.part, self.reversed_z)

    def current(self, sampler: object) -> Binding | None:
        """The binding for a sampler, if nothing has changed since it was last used."""
        binding = self._bindings.get(id(sampler))
        return binding if binding and binding.version == self.plane.version else None

    def bind(self, what: str, sampler: SamplerState) -> Binding:
        """Bring the texels up to date, and describe them again only if they have moved."""
        plane, part, binding = self.plane, self.part, self._bindings.get(id(sampler))
        plane.check_idle(what, part.levels, part.layers, to_sample=True)
        key = binding.key if binding else texture_key(plane.extent, part, sampler, self.reversed_z)
        version = plane.version  # first, so that a change by another thread is never taken as seen
        with allocating(what):
            storage, pairs = plane.prepare(part, key)
        if not binding or binding.storage is not storage or binding.pairs is not pairs:
            has_moved = any(each.storage is not storage for each in list(self._bindings.values()))
            if has_moved or len(self._bindings) >= _BINDINGS_KEPT:
                self._bindings.clear()
            self._bindings[id(sampler)] = binding = Binding(storage, pairs, part, sampler, key)
            plane.add_reader(binding)
        binding.version = version
        return binding
