import json
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import softrhi as rhi
from softrhi.cli import main

GLASS = str(Path(__file__).parents[1] / "dialects" / "data" / "Glass.shader")


def explain(*arguments, **options):
    return CliRunner().invoke(main, ["explain", *arguments], catch_exceptions=False, **options)


def section(result, name):
    return re.search(rf"^{name}:\n((?:  .*\n)+)", result.stdout, re.MULTILINE)[1]


def test_a_blend_state_in_every_spelling():
    text = "TStaticBlendState<BO_Add,BF_SourceAlpha,BF_InverseSourceAlpha,BO_Add,BF_Zero,BF_One>"
    result = explain(text)
    assert section(result, "Target 0") == "  rgb = s.rgb * s.a + d.rgb * (1 - s.a)\n  a = d.a\n"
    assert "depends on draw order" in section(result, "Draw order")
    for dialect in ("ShaderLab", "Unreal"):
        assert rhi.blend_state(section(result, dialect)) == rhi.blend_state(text)
    assert json.loads(section(result, "WebGPU"))["fragment"]["targets"] == [
        {
            "writeMask": 15,
            "blend": {
                "color": {
                    "operation": "add",
                    "srcFactor": "src-alpha",
                    "dstFactor": "one-minus-src-alpha",
                },
                "alpha": {"operation": "add", "srcFactor": "zero", "dstFactor": "one"},
            },
        }
    ]


def test_unquoted_words_standard_input_and_properties():
    expected = explain("additive").stdout
    assert "does not depend on draw order" in expected
    assert explain("Blend", "One", "One").stdout == expected
    assert explain("-", "-p", "_D=1", input="Blend One [_D]").stdout == expected


def test_a_file_gives_every_pass_or_the_chosen_one():
    titles = re.findall("^Pass .*", explain(GLASS).stdout, re.MULTILINE)
    assert titles == ["Pass 0 'Forward', queue 3010", "Pass 1 'Outline', queue 3010"]
    result = explain(GLASS, "--pass", "outline", "--reversed-z")
    assert "Forward" not in result.stdout
    assert "cannot express a depth bias" in section(result, "Unreal")
    assert "SO_Replace" in section(result, "Unreal")
    assert "fractional depth bias" in section(result, "WebGPU")
    assert '"depthCompare": "less-equal"' in section(result, "WebGPU")


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Blend One One ZWrite Off", "does not depend"),
        ("Blend One One ZWrite On", "because depth is written"),
        ("Blend Off ZWrite On", "only at equal depth"),
        ("Blend One One ZWrite Off Stencil { Comp Equal Pass IncrSat }", "stencil is both"),
    ],
)
def test_depth_and_stencil_count_towards_order(text, verdict):
    assert verdict in section(explain(text), "Draw order")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a state"),
        (["Blend One Two"], "column 11"),
        (["missing.shader"], "cannot read missing.shader"),
        ([GLASS, "--pass", "Shadow"], "Forward, Outline"),
        (["alpha", "-p", "_A"], "NAME=VALUE"),
        (["alpha", "-o", "no/such/folder.png"], "cannot write"),
    ],
)
def test_mistakes_are_named(arguments, message):
    result = explain(*arguments)
    assert result.exit_code
    assert message in result.stderr


@pytest.mark.parametrize(("state", "commutes"), [("additive", True), ("alpha", False)])
def test_the_sheet_shows_whether_order_matters(state, commutes, tmp_path):
    explain(state, "-o", str(tmp_path / "sheet.png"))
    row = np.asarray(Image.open(tmp_path / "sheet.png"), int)[104:264]
    destination, result, backwards = (row[:, 12 + 172 * n :][:, :160] for n in (2, 3, 5))
    assert abs(result - destination).max() > 100
    assert (abs(result - backwards).max() <= 1) == commutes


def test_the_chart_has_a_cell_for_each_pair_of_factors(tmp_path):
    explain("--all", "-o", str(tmp_path / "chart.png"))
    centres = np.asarray(Image.open(tmp_path / "chart.png"))[190 + 32 :: 68, 190 + 32 :: 68]
    assert centres.shape[:2] == (len(rhi.BlendFactor),) * 2
    assert centres[0, 0].tolist() == [0, 0, 0]  # zero, zero
    assert centres[1, 0].tolist() == [51, 89, 242]  # one, zero: the last disc's own colour
