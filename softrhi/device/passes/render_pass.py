"""A render pass: what happens as its block starts and ends."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from softrhi.device.arrays import allocating
from softrhi.device.draws.recording import Recording
from softrhi.device.history.capture import Capture, listeners
from softrhi.device.passes.attachments import Attachments
from softrhi.device.passes.commands import Commands
from softrhi.device.passes.stats import PassWatch, Stats
from softrhi.device.textures.surface import Surface
from softrhi.device.textures.target import RenderTarget
from softrhi.errors import ValidationError
from softrhi.jit.launch import Launcher
from softrhi.merger.records import OVERDRAW_SURFACE
from softrhi.merger.transfer import Reading
from softrhi.pipeline.output import OVERDRAW_LAYOUT


def _holding(targets: Sequence[RenderTarget], read_only: frozenset[str]) -> Iterator[None]:
    """Hold the targets between two steps, or until this is dropped: Ctrl-C can skip `__exit__`."""
    try:
        for target in targets:
            target._begin_pass(read_only)
        yield
        for target in targets:
            target._end_pass()
    except BaseException:  # unlike `finally`, this also finishes a release that Ctrl-C cut short
        for target in targets:
            target._end_pass()
        raise


class RenderPass:
    """A context manager. The pass is drawn when its block ends, and dropped on an exception."""

    def __init__(
        self,
        attachments: Attachments,
        surfaces: dict[int, Any],
        recording: Recording,
        launcher: Launcher,
        stats: Stats,
        captures: bool,
    ) -> None:
        self._targets, self._surfaces = attachments.all, surfaces
        self._commands, self._launcher, self._stats = Commands(recording), launcher, stats
        self._slots, self._captures = attachments.slots, captures

    def __enter__(self) -> Commands:
        if self._commands._open is None:
            raise ValidationError("render_pass: it has ended; call render_pass again for a new one")
        for target in self._targets:
            target._check_idle("render_pass")
        self._hold = _holding(self._targets, self._commands._open.context.read_only)
        self._guard = allocating("render_pass")  # once for all its draws, which must be quick
        self._guard.__enter__()
        try:
            next(self._hold)
            self._watch = PassWatch(self._launcher.threads) if self._stats.enabled else None
        except BaseException as error:  # beginning may convert an image, which Ctrl-C can stop
            self.__exit__(type(error), error, None)
            raise
        return self._commands

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            recording = self._commands._close()
            if kind is None:
                if self._captures or listeners:
                    self._run_captured(recording)
                else:
                    self._run(recording)
                for query in self._commands._queries:
                    query._has_ended = True
        except MemoryError as raised:
            kind, error = MemoryError, raised
            raise
        finally:
            next(self._hold, None)
            self._guard.__exit__(kind, error, traceback)

    def _run_captured(self, recording: Recording) -> None:
        lists = [
            each
            for owner, each in list(listeners.values())
            if owner is None or owner is self._launcher
        ]
        if not (self._captures or lists):
            self._run(recording)
            return
        capture = Capture(*self._slots, recording, self._surfaces, self._launcher)
        self._run(recording)
        self._commands._capture = capture
        for each in lists:
            each.append(capture)

    def _run(self, recording: Recording) -> None:
        if self._watch is None:
            recording.run(self._launcher, self._surfaces, None)
            return
        counts = None
        if self._stats._overdraw:
            counts = Surface(OVERDRAW_LAYOUT, *recording.size, self._launcher)
            self._surfaces[OVERDRAW_SURFACE] = counts.attachment(None)
        primitives = recording.run(self._launcher, self._surfaces, self._watch.meter)
        layers = None
        if counts is not None:
            blended = counts.read(Reading(OVERDRAW_LAYOUT.format))[..., 0]
            layers = blended.astype(np.float32) / recording.context.samples
        self._stats.passes.append(self._watch.finish(primitives, layers))
