"""Neither engine can say which winding is the front: Unreal's is counter-clockwise, Unity's not.

A state of the other winding prints with front and back swapped, which makes the engine draw the
same triangles. A comment says so, and reading that comment swaps them back.
"""

from typing import Any

from softrhi.state.rasterizer import FrontFace, RasterizerState
from softrhi.state.render import RenderState

_NOTES = {
    FrontFace.CW: "// Unreal cannot express clockwise front faces: front and back are swapped.\n",
    FrontFace.CCW: (
        "// ShaderLab cannot express counter-clockwise front faces: front and back are swapped.\n"
    ),
}


def turned(state: Any, front_face: FrontFace) -> tuple[str, Any]:
    """The line to print first, if any, and the state as an engine of this winding has it."""
    rasterizer = state.rasterizer if isinstance(state, RenderState) else state
    if not isinstance(rasterizer, RasterizerState) or rasterizer.front_face is front_face:
        return "", state
    return _NOTES[rasterizer.front_face], state.with_front_face(front_face)


def turned_back(state: Any, text: str) -> Any:
    """The state that was printed, given the one that the engine reads in `text`."""
    for front_face, note in _NOTES.items():
        if isinstance(state, RenderState | RasterizerState) and note.strip() in text:
            return state.with_front_face(front_face)
    return state
