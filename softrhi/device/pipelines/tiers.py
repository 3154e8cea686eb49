"""When a blend state leaves the table-driven merger for a routine of its own."""

from collections.abc import Callable
from typing import Generic, TypeVar

from softrhi.state.values import Choice

Code = TypeVar("Code")

# About four full-HD layers. By then a program is likely to go on long enough to repay a compile.
BLOCKS_THAT_REPAY = 1 << 19


class Specialize(Choice):
    AUTO = "auto"
    NEVER = "never"
    ALWAYS = "always"


class Tiered(Generic[Code]):
    """The code for one use of a blend state. `build` is told whether to specialise."""

    def __init__(self, policy: Specialize, build: Callable[[bool], Code]) -> None:
        self.blocks = 0  # merged so far
        self._policy, self._build = policy, build
        self._built: dict[bool, Code] = {}

    @property
    def is_specialised(self) -> bool:
        """Once true, it stays true."""
        if self._policy is Specialize.AUTO:
            return self.blocks >= BLOCKS_THAT_REPAY
        return self._policy is Specialize.ALWAYS

    @property
    def is_undecided(self) -> bool:
        return self._policy is Specialize.AUTO and not self.is_specialised

    def current(self) -> Code:
        specialised = self.is_specialised
        if specialised not in self._built:
            self._built.setdefault(specialised, self._build(specialised))
        return self._built[specialised]
