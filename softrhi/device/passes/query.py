"""Occlusion queries."""

import ctypes

from softrhi.errors import ValidationError


class OcclusionQuery:
    """Counts the samples that pass every test."""

    def __init__(self) -> None:
        self._count, self._has_ended = ctypes.c_int64(), False

    @property
    def samples(self) -> int:
        if not self._has_ended:
            raise ValidationError("an occlusion query has no result until its pass has ended")
        return self._count.value
