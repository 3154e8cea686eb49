"""How much softrhi takes. Past a limit, a call raises an `rhi.Error` before it does the work.

`TABLE` has them all in words, for the manual and for `softrhi info`.
"""

TABLE: dict[str, int] = {}


def _limit(what: str, value: int) -> int:
    TABLE[what] = value
    return value


# Resources and draws. With its aprons a texture has under 2^32 / 3 texels, and no texel's offset is
# scaled by more than 3 before it is widened to 64 bits.
MAX_SIZE = _limit("Pixels along a side of a target, texture, viewport or picture", 16384)
MAX_LAYERS = _limit("Layers of a texture, with six for a cube, or slices of a volume", 2048)
MAX_TEXELS = _limit("Texels in a texture: those of one layer's levels, times its layers", 1 << 30)
MAX_TARGETS = _limit("Colour targets in a pass", 8)
MAX_ELEMENTS = _limit("Vertices, indices or instances in a draw", 1 << 30)
MAX_BUFFER_BYTES = _limit("Bytes in a raw buffer", 1 << 31)
MAX_SORTED_BYTES = _limit('Bytes of visible geometry in a pass with order="depth"', 1 << 31)
MAX_PRIMITIVES = _limit("Primitives in a pass, with every instance counted", 1 << 40)
MAX_POINT_SIZE = _limit("Pixels across a point; a larger one is clamped", 4096)
MAX_THREADS = _limit("Threads in a pass", 256)

# Shaders. LLVM takes a minute over more than MAX_OPERATIONS.
MAX_OPERATIONS = _limit("Operations in a shader, with every call inlined", 100_000)
MAX_COMPONENTS = _limit("Numbers in a shader's array, other than a buffer", 1 << 16)
MAX_VARYING_COMPONENTS = _limit("Components of varyings", 256)
LOOP_BUDGET = _limit("Iterations of all loops together, in one run of a shader", 1 << 20)

# Text.
MAX_STATE_TEXT = _limit("Characters of Unreal or ShaderLab text", 1 << 24)
MAX_NESTING = _limit("Depth of nested expressions in Unreal text", 64)
MAX_BLOCK_NESTING = _limit("Depth of nested blocks in ShaderLab text", 16)
MAX_WGSL_CHARACTERS = _limit("Characters in WGSL text", 1 << 20)
MAX_WGSL_NESTING = _limit("Depth of nested expressions, types, or blocks and calls in WGSL", 160)
MAX_WGSL_INDEXED_BYTES = _limit("Bytes of changing WGSL arrays indexed at run time", 1 << 15)

# Scenes. An accessor without a buffer view costs the file nothing, so its size cannot bound it.
MAX_IMPLIED_ELEMENTS = _limit("Elements of a glTF accessor that has no buffer view", 1 << 24)
MAX_MODEL_ELEMENTS = _limit("Accessor elements in a glTF file's meshes, each use counted", 1 << 29)
MAX_PLACEMENTS = _limit("Meshes that a glTF file places, each instance counted", 1 << 23)
MAX_MODEL_TEXELS = _limit("Pixels in all of a model's pictures", 1 << 31)
MAX_FRAMES = _limit("Frames in a clip", 10_000)
MAX_CLIP_PIXELS = _limit("Pixels in all the frames of a clip", 1 << 30)

MAX_CACHE_BYTES = _limit("Bytes in the disk cache; the oldest entries make room", 256 << 20)
