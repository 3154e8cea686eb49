"""The queue. Each call has done its work by the time that it returns."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from threading import RLock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import wgpu
from wgpu import BufferUsage, TextureUsage

from softrhi.webgpu.buffer import GPUBuffer
from softrhi.webgpu.command_encoder import GPUCommandBuffer
from softrhi.webgpu.copies import DATA_LAYOUT, Box, Rows
from softrhi.webgpu.descriptors import as_bytes, listed, whole
from softrhi.webgpu.errors import GPUValidationError, WrongStateError, translating
from softrhi.webgpu.objects import DeviceObject, resolved

_turns: WeakKeyDictionary["GPUQueue", RLock] = WeakKeyDictionary()
_held = ExitStack()


def _finish_work() -> None:
    """A child would find a queue locked, and its passes open, if the fork caught it at work."""
    turns = [_turns[queue] for each in _turns.keyrefs() if (queue := each())]
    for turn in turns:
        _held.enter_context(turn)


def _resume() -> None:
    _held.pop_all().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_finish_work, after_in_parent=_resume, after_in_child=_resume)


class GPUQueue(wgpu.GPUQueue, DeviceObject):
    def __init__(self, label: str) -> None:
        super().__init__(label, None, None)
        self._turn = _turns[self] = RLock()  # threads may share a queue: their work takes turns

    def submit(self, command_buffers: Iterable[object]) -> None:
        self._device._check_usable("submit")
        steps = []
        for given in listed("submit: command_buffers", command_buffers):
            commands = self._sibling("submit: each command buffer", given, GPUCommandBuffer)
            if commands._is_submitted:
                raise WrongStateError(f"submit: {commands} has been submitted already")
            for resource in commands._used:
                if resource._unusable:
                    resource._check_usable("submit")
            steps += commands._steps
            commands._is_submitted, commands._steps, commands._used = True, [], set()
        with self._turn, translating("submit"):
            for step in steps:
                step()

    def _buffer(self, call: str, given: object, usage: int) -> GPUBuffer:
        buffer = self._sibling(f"{call}: buffer", given, GPUBuffer)
        buffer._check_usage(call, usage)
        buffer._check_usable(call)
        return buffer

    def write_buffer(
        self,
        buffer: object,
        buffer_offset: int,
        data: Any,
        data_offset: int = 0,
        size: int | None = None,
    ) -> None:
        ours = self._buffer("write_buffer", buffer, BufferUsage.COPY_DST)
        source = as_bytes("write_buffer: data", data)
        source = source[whole("write_buffer: data_offset", data_offset, len(source)) :]
        size = whole("write_buffer: size, given the data,", size or len(source), len(source))
        offset, size = ours._range("write_buffer", buffer_offset, size, 4)
        with self._turn:
            ours._internal.write(source[:size], offset)

    def read_buffer(
        self, buffer: object, buffer_offset: int = 0, size: int | None = None
    ) -> memoryview:
        ours = self._buffer("read_buffer", buffer, BufferUsage.COPY_SRC)
        with self._turn:
            return ours._internal.read(
                *ours._range("read_buffer", buffer_offset, size or None, 4)
            ).data

    def write_texture(
        self, destination: object, data: Any, data_layout: object, size: object
    ) -> None:
        call = "write_texture"
        box = Box(self, call, destination, size, TextureUsage.COPY_DST)
        rows = Rows.of(call, DATA_LAYOUT(data_layout), box, box.texel_bytes(is_written=True))
        source = as_bytes(f"{call}: data", data)
        if (end := rows.offset + rows.size) > len(source):
            raise GPUValidationError(
                f"{call}: it needs {end} bytes, but the data has {len(source)}"
            )
        with self._turn, translating(call):
            box.write(rows.within(source[rows.offset :]))

    def read_texture(self, source: object, data_layout: object, size: object) -> memoryview:
        call = "read_texture"
        box = Box(self, call, source, size, TextureUsage.COPY_SRC)
        rows = Rows.of(call, DATA_LAYOUT(data_layout), box, box.texel_bytes(is_written=False))
        with self._turn, translating(call):
            memory = np.zeros(rows.offset + rows.shape[0] * rows.strides[0], np.uint8)
            box.read(rows.within(memory[rows.offset :]))
        return memory.data

    def on_submitted_work_done_async(self) -> wgpu.GPUPromise[None]:
        return resolved("on_submitted_work_done", None)
