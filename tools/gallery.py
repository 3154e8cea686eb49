"""Writes docs/gallery.md and its pictures: `python tools/gallery.py MODELS`.

MODELS has a CREDITS.md with a `## folder/file` section for each model, which lists its Source,
Author and Licence.
"""

import re
import sys
from pathlib import Path

import PIL.Image

from softrhi.scene import Settings, load, render, render_clip

DOCS = Path(__file__).parents[1] / "docs"
SIZE, BACKGROUND = (320, 240), "#30343c"
CLIPS = {"BoxAnimated": 0, "Fox": "Run", "SimpleMorph": 0}  # and the animation to play
COLUMNS = 3
OPENING = f"""# Gallery

Each picture is `softrhi render MODEL --size {SIZE[0]}x{SIZE[1]} --background '{BACKGROUND}'`.
Three are clips of an animation, at `--fps 12`. `python tools/gallery.py MODELS` makes this page.
"""
CREDITS = """
## Credits

The pictures are renders of these models, and keep their licences:
[CC BY 4.0](https://creativecommons.org/licenses/by/4.0/),
[CC BY 3.0](https://creativecommons.org/licenses/by/3.0/),
[CC0](https://creativecommons.org/publicdomain/zero/1.0/),
[Apache 2.0](https://www.apache.org/licenses/LICENSE-2.0) or [MIT](https://opensource.org/license/mit).
The glTF files are Khronos glTF Sample Assets.

| Model | Author | Licence |
|---|---|---|"""


def draw(model, picture):
    scene = load(model)
    if model.stem in CLIPS:
        settings = Settings(SIZE, background=BACKGROUND, animation=CLIPS[model.stem])
        render_clip(scene, settings, fps=12).save(picture)
    else:
        PIL.Image.fromarray(render(scene, SIZE, background=BACKGROUND).color).save(
            picture, quality=90
        )


def main(folder):
    (DOCS / "images/gallery").mkdir(parents=True, exist_ok=True)
    cells, credits = [], []
    for section in (folder / "CREDITS.md").read_text("utf-8").split("\n## ")[1:]:
        model = folder / section.splitlines()[0]
        facts = dict(re.findall(r"^- ([\w ]+): (.*)$", section, re.MULTILINE))
        picture = f"images/gallery/{model.stem}.webp"
        draw(model, DOCS / picture)
        cells.append(f"![{model.stem}]({picture})<br>{model.name}")
        site, commit, path = re.match(r"(\S+) @ (\w+), `(.*)`", facts["Source"]).groups()
        link = f"[{model.name}](https://{site}/blob/{commit}/{path})"
        licence = re.sub(r".*treat as ", "", facts["Licence"]).rstrip(".")
        credits.append(f"| {link} | {facts['Author']} | {licence} |")
    rows = [
        f"| {' | '.join(cells[start : start + COLUMNS])} |"
        for start in range(0, len(cells), COLUMNS)
    ]
    lines = [OPENING, "| " * COLUMNS + "|", "|---" * COLUMNS + "|", *rows, CREDITS, *credits, ""]
    (DOCS / "gallery.md").write_text("\n".join(lines), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
