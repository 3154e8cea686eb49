import numba
from click.testing import CliRunner

import softrhi as rhi
from softrhi.cli import main


def test_it_tells_the_versions_target_threads_limits_and_cache(tmp_path):
    folder = tmp_path / ("a long name " * 12)
    result = CliRunner().invoke(main, ["info"], env={"SOFTRHI_CACHE_DIR": str(folder)})
    assert result.exit_code == 0, result.output
    assert f"Cache folder: {folder}\n" in result.output
    words = " ".join(result.output.split())
    assert f"numba {numba.__version__} " in words
    assert f"Threads {rhi.Device().threads} " in words
    assert "CPU target" in words
    for what, value in rhi.limits.TABLE.items():
        assert f"{value:,} {what}" in words
