"""Where a shaded vertex keeps the varyings that the fragment shader reads."""

from dataclasses import dataclass

from softrhi.jit.memory import ROW
from softrhi.raster.records import POSITION_WORDS
from softrhi.shader.program import Field, Interpolation, Program, Role
from softrhi.shader.types import INT

# A traced draw hands its instance on to the fragment stage.
INSTANCE = Field("(instance)", INT, interpolation=Interpolation.FLAT)


def _group(field: Field) -> int:
    """Clipping treats each group in its own way."""
    kind = field.interpolation
    return 2 if kind is Interpolation.FLAT else int(kind.is_in_screen_space)


@dataclass(frozen=True)
class VaryingLayout:
    has_point_size: bool  # in the word after the position
    first_words: tuple[tuple[str, int], ...]
    no_perspective_start: int
    flat_start: int
    vertex_words: int

    @classmethod
    def of(cls, fragment: Program | None, has_point_size: bool, is_traced: bool) -> "VaryingLayout":
        fields = [f for f in (fragment.inputs if fragment else ()) if f.role is not Role.POSITION]
        fields += [INSTANCE] * is_traced
        word, first_words, ends = POSITION_WORDS + has_point_size, [], []
        for group in range(3):
            for field in fields:
                if _group(field) == group:
                    first_words.append((field.name, word))
                    word += field.components
            ends.append(word)
        return cls(has_point_size, tuple(first_words), ends[0], ends[1], word + -word % ROW)

    def words(self, field: Field) -> range:
        """Empty for a varying that nothing reads."""
        first = dict(self.first_words).get(field.name)
        return range(0) if first is None else range(first, first + field.components)
