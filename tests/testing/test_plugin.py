import pytest

SUITE = """
    import os

    import numpy as np
    import pytest

    from softrhi.testing import assert_images_match

    SHIFT = int(os.environ.get("SHIFT", 0))

    def grey(level):
        return np.full((4, 4), level + SHIFT, np.uint8)

    @pytest.mark.xdist_group("greys")
    @pytest.mark.parametrize("name", ["a", "A"])
    def test_grey(golden_image, name):
        golden_image(grey(ord(name)))

    class TestInner:
        def test_grey(self, golden_image):
            golden_image(grey(1), steps=1)
            golden_image(grey(5))

    def test_a_mismatch_that_is_caught():
        with pytest.raises(AssertionError):
            assert_images_match(grey(0), grey(1))

    @pytest.mark.xfail(strict=True)
    def test_a_mismatch_that_is_expected():
        assert_images_match(grey(0), grey(1))
"""


def test_goldens_are_written_then_pass_then_fail_with_one_report(project):
    project.write("test_one.py", SUITE)
    project.write("deep/test_two.py", SUITE)
    assert "--softrhi-update" in project.run(status=1)
    assert "6 images do not match" in project.page.read_text("utf-8")

    assert project.run("--softrhi-update", "-n2", "--dist=loadgroup").count("\nwrote ") == 8
    assert len(list(project.folder.glob("deep/goldens/test_two/*.png"))) == 4
    assert not project.page.exists()

    output = project.run("-n2", status=1, SHIFT="1")
    assert output.count(f"report: {project.page.as_uri()}") == 1
    assert project.page.read_text("utf-8").count("16 of 16 pixels differ") == 6
    for side in ("expected", "actual", "difference"):
        assert len(list(project.report.glob(f"*/{side}.png"))) == 6

    theirs = [project.report / "actual.png", next(project.report.glob("*/")) / "notes.txt"]
    for path in theirs:
        path.touch()
    assert "= softrhi =" not in project.run("--rootdir=.")
    left = {path for path in project.report.rglob("*") if path.is_file()}
    assert left == {*theirs, project.report / ".gitignore"}


def test_a_report_that_cannot_be_written_does_not_hide_the_failure(project):
    project.write("test_one.py", SUITE)
    output = project.run("--softrhi-report=test_one.py/report", status=1)
    assert "cannot write there" in output
    assert "3 failed" in output


def test_a_suite_that_does_not_use_it_pays_nothing(project):
    project.write("test_plain.py", "def test_fails(): assert 0")
    project.write(
        "conftest.py",
        """
        import sys

        def pytest_unconfigure():
            print("loaded:", {"numpy", "numba", "llvmlite", "PIL"} & sys.modules.keys())
        """,
    )
    assert "loaded: set()" in project.run(status=1)
    assert not project.report.exists()


def test_the_device_fixture_serves_any_scope(project):
    project.write(
        "test_device.py",
        """
        import pytest, softrhi

        @pytest.fixture(scope="module")
        def shared(device):
            return device

        def test_it(shared):
            assert isinstance(shared, softrhi.Device)
        """,
    )
    assert "1 passed" in project.run()


@pytest.mark.parametrize("home", ["conftest", "their_plugin"])
def test_a_users_device_fixture_wins(project, home):
    project.write(f"{home}.py", "import pytest\n@pytest.fixture\ndef device(): return 'cuda'")
    project.write("test_device.py", "def test_it(device): assert device == 'cuda'")
    assert "1 passed" in project.run(plugins=[*{home} - {"conftest"}, "softrhi"])


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_the_wgpu_option_comes_before_conftest_and_must_last(project, workers):
    pytest.importorskip("wgpu")
    project.write(
        "conftest.py", "import wgpu\nNAME = wgpu.gpu.request_adapter_sync().info['device']"
    )
    project.write(
        "test_wgpu.py",
        """
        import conftest, wgpu

        def test_adapter():
            assert conftest.NAME == "softrhi"

        def test_displace():
            wgpu.gpu = object()
        """,
    )
    assert "1 passed" in project.run("--softrhi-wgpu", workers, "-kadapter")
    output = project.run("--softrhi-wgpu", workers, status=1)
    assert "2 passed" in output
    assert "another back end replaced softrhi" in output
