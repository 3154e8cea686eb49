import json

import pytest
from click.testing import CliRunner
from PIL import Image

from softrhi.cli import main

QUICK = ["bench", "--size", "64x64", "--seconds", "0"]


def test_prints_a_table_and_writes_json_and_a_chart(tmp_path):
    files = ["--json", tmp_path / "t.json", "--chart", tmp_path / "t.png"]
    own = ["--blend", "Blend One One", "--format", "rgba16float"]
    result = CliRunner().invoke(main, [*QUICK, "-k", "^particles$|^array$", *own, *map(str, files)])
    assert result.exit_code == 0, result.output
    report = json.loads((tmp_path / "t.json").read_text())
    assert list(report["milliseconds"]) == ["particles", "array"]
    for name, milliseconds in report["milliseconds"].items():
        assert f"{milliseconds:.3f} ms" in next(r for r in result.output.splitlines() if name in r)
    assert len(Image.open(tmp_path / "t.png").getcolors(1 << 16)) > 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-k", "nothing"], "no scene matches"),
        (["--format", "rgba9"], "rgba9"),
        (["--blend", "Blend Uno One"], "Uno"),
        (["--blend", "Blend One One BlendOp LogicalXor", "--format", "r32float"], "r32float"),
        (["-k", "^array$", "--json", "no/such/folder.json"], "cannot write"),
    ],
)
def test_bad_input_is_one_line_that_names_the_cause(arguments, cause):
    result = CliRunner().invoke(main, [*QUICK, *arguments])
    assert result.exit_code == 1
    assert cause in result.output
