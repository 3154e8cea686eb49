"""A bar for each scene."""

from collections.abc import Mapping

from PIL import Image, ImageDraw, ImageFont

_LABELS, _BARS, _MARGIN, _ROW = 190, 480, 80, 22  # pixels
_INK, _BAR = (30, 30, 34), (52, 120, 200)


def bar_chart(title: str, values: Mapping[str, float], unit: str) -> Image.Image:
    image = Image.new("RGB", (_LABELS + _BARS + _MARGIN, _ROW * (len(values) + 3)), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(14)
    pen.text((image.width / 2, _ROW), title, _INK, font, "mm")
    for row, (label, value) in enumerate(values.items(), 2):
        middle, end = (row + 0.5) * _ROW, _LABELS + _BARS * value / max(values.values())
        pen.text((_LABELS - 8, middle), label, _INK, font, "rm")
        pen.rectangle((_LABELS, middle - 8, end, middle + 8), _BAR)
        pen.text((end + 6, middle), f"{value:.3g}{unit}", _INK, font, "lm")
    return image
