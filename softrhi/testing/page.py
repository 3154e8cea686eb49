"""The HTML of the report. It needs no other file, and all text from a test is escaped."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape
from importlib import resources

from softrhi.testing import files
from softrhi.testing.comparison import Difference
from softrhi.testing.files import Array

_SLIDER = (
    '<input type="range" min="0" max="100" step="any" value="50" '
    'aria-label="Expected on the left, actual on the right">'
)


def whole(sections: Sequence[bytes]) -> bytes:
    template = resources.files(__package__).joinpath("page.html").read_bytes()
    title = (
        "1 image does not match" if len(sections) == 1 else f"{len(sections)} images do not match"
    )
    return template.replace(b"$title", title.encode()).replace(b"$sections", b"".join(sections))


def section(test: str, difference: Difference, pictures: Mapping[str, Array]) -> bytes:
    height, width = (max(picture.shape[axis] for picture in pictures.values()) for axis in (0, 1))
    layers = {side: _layer(side, picture, width) for side, picture in pictures.items()}
    marked = layers.pop("difference", None)
    if len(layers) == 2:
        caption = "<span>Expected</span><span>Actual</span>"
        figures = _figure(caption, "".join(layers.values()) + _SLIDER, "slider")
    else:
        figures = "".join(_figure(side.title(), layer) for side, layer in layers.items())
    if marked and difference.worst:
        x, y = difference.worst
        ring = f'<b style="left: {(x + 0.5) / width:.3%}; top: {(y + 0.5) / height:.3%}"></b>'
        legend = '<span><i class="failed"></i>differs <i class="tolerated"></i>tolerated</span>'
        figures += _figure(f"<span>Difference</span>{legend}", marked + ring)
    name = f" <small>{escape(difference.name)}</small>" if difference.name else ""
    return (
        f'<section style="--width: {width}; --height: {height}">\n'
        f"<h2>{escape(test)}{name}</h2>\n"
        f"<pre>{escape(difference.message)}</pre>\n"
        f'<div class="figures">{figures}</div>\n'
        "</section>\n"
    ).encode(errors="backslashreplace")


def _layer(side: str, picture: Array, full_width: int) -> str:
    source = f"data:image/png;base64,{b64encode(files.encode(picture)).decode()}"
    style = f"width: {picture.shape[1] / full_width:.3%}"
    return f'<div class="{side}"><img alt="{side}" style="{style}" src="{source}"></div>'


def _figure(caption: str, layers: str, kind: str = "") -> str:
    stage = f'<div class="stage {kind}">{layers}</div>'
    return f"<figure><figcaption>{caption}</figcaption>{stage}</figure>"
