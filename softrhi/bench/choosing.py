"""Picking scenes, and giving them a user's own state."""

import re
from dataclasses import replace

import softrhi as rhi
from softrhi.bench.scenes import SCENES
from softrhi.bench.work import Blend, Frame, Work


def matching(pattern: str) -> list[str]:
    """The scenes whose name contains a match, or whose group is one."""
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise rhi.ValidationError(f"{pattern!r} is not a regular expression: {error}") from None
    names = [n for n, scene in SCENES.items() if regex.search(n) or regex.fullmatch(scene.group)]
    if not names:
        raise rhi.ValidationError(f"no scene matches {pattern!r}; they are {', '.join(SCENES)}")
    return names


def customized(work: Work, blend: rhi.BlendState | None, format: str | None) -> Work:
    """The work with that state in every draw, and that format for every colour target."""
    if isinstance(work, Frame):
        draws = tuple(replace(draw, blend=blend or draw.blend) for draw in work.draws)
        targets = tuple(target._replace(format=format or target.format) for target in work.targets)
        return replace(work, draws=draws, targets=targets)
    return replace(work, blend=blend or work.blend) if isinstance(work, Blend) else work
