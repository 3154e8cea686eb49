"""The pytest plugin. Every suite loads it, so it imports nothing heavy until a test asks."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

import softrhi as rhi
from softrhi.testing.report import Report

if TYPE_CHECKING:
    from softrhi.testing.comparison import Difference
    from softrhi.testing.golden import GoldenImage

_WROTE = "softrhi wrote golden image"


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    group = parser.getgroup("softrhi")
    group.addoption(
        "--softrhi-update",
        action="store_true",
        help="write the golden images that are missing or do not match",
    )
    group.addoption(
        "--softrhi-report",
        metavar="FOLDER",
        help="where failed images and their report go (default: softrhi-report in the rootdir)",
    )
    group.addoption("--softrhi-wgpu", action="store_true", help="run wgpu-py on softrhi")
    # Of two plugins' fixtures the later wins, and a user's `-p` plugins come before this one.
    if not any(hasattr(plugin, "device") for plugin in pluginmanager.get_plugins()):
        pluginmanager.import_plugin("softrhi.testing.device_fixture")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may ask wgpu for an adapter as it is imported."""
    if early_config.known_args_namespace.softrhi_wgpu:
        _run_wgpu_on_softrhi(early_config)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Failures(config), "softrhi-failures")
    if config.getoption("softrhi_wgpu"):  # for when a conftest.py has loaded this plugin
        _run_wgpu_on_softrhi(config)


def _run_wgpu_on_softrhi(config: pytest.Config) -> None:
    if not config.pluginmanager.has_plugin("softrhi-wgpu"):
        from softrhi.testing.wgpu_option import WgpuOption

        config.pluginmanager.register(WgpuOption(), "softrhi-wgpu")


@pytest.fixture
def golden_image(request: pytest.FixtureRequest) -> GoldenImage:
    """Call it with an image, to compare that with this test's file in goldens/."""
    from softrhi.testing.golden import GoldenImage
    from softrhi.testing.names import file_name

    test = request.node
    # Not the node's id, which depends on the rootdir and on xdist's groups.
    _module, *names = (node.name for node in test.listchain() if node.path == test.path)
    return GoldenImage(
        test.path.parent / "goldens" / file_name(test.path.name.removesuffix(".py")),
        names,
        request.config.getoption("softrhi_update"),
        on_write=lambda path: test.user_properties.append((_WROTE, str(path))),
    )


class _Failures:
    """Whichever process runs a test writes its images, and the main one joins them in a page."""

    def __init__(self, config: pytest.Config) -> None:
        chosen = config.getoption("softrhi_report")
        folder = Path(chosen) if chosen else config.rootpath / "softrhi-report"
        self._report = Report(folder)
        self._is_main = not hasattr(config, "workerinput") and not config.getoption("collectonly")
        self._written: list[str] = []
        self._summary: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if self._is_main:
            self._report.clear()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        result = (yield).get_result()
        if result.failed and call.excinfo:
            for difference in _differences_in(call.excinfo.value):
                try:
                    outcome = str(self._report.add(item.nodeid, difference))
                except rhi.Error as error:
                    outcome = str(error)
                result.sections.append(("expected, actual and difference images", outcome))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            self._written += [str(path) for key, path in report.user_properties if key == _WROTE]

    def pytest_sessionfinish(self) -> None:
        self._summary = [f"wrote {path}" for path in sorted(self._written)]
        try:
            if self._is_main and (page := self._report.finish()):
                self._summary.append(f"report: {page.as_uri()}")
        except OSError as error:
            self._summary.append(f"no report: {error}")

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._summary:
            terminalreporter.section("softrhi")
            terminalreporter.line("\n".join(self._summary))


def _differences_in(error: BaseException) -> Iterator[Difference]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _differences_in(inner)
    elif type(error).__module__ == "softrhi.testing.matching":  # To name the class would import it.
        yield from vars(error)["differences"]
