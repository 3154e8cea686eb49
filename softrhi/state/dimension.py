"""The shapes that a texture can have."""

from softrhi.state.lazy import cached_property
from softrhi.state.values import Choice

CUBE_FACES = 6


class Dimension(Choice):
    D1 = "1d"
    D2 = "2d"
    D2_ARRAY = "2d-array"
    CUBE = "cube"
    CUBE_ARRAY = "cube-array"
    D3 = "3d"

    @cached_property
    def is_array(self) -> bool:
        return self.endswith("array")

    @cached_property
    def is_cube(self) -> bool:
        return self.startswith("cube")

    @cached_property
    def axes(self) -> int:
        """How many sides a level has: those that halve in the next one, and are filtered along."""
        return 2 if self.is_cube else int(self[0])

    @cached_property
    def coordinates(self) -> int:
        """How many numbers say where to sample, besides a layer."""
        return 3 if self.is_cube else self.axes

    @cached_property
    def array_axes(self) -> int:
        """How many axes an array of its texels has, besides the channels."""
        return 3 if self.is_array else self.coordinates
