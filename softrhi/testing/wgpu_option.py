"""`pytest --softrhi-wgpu`: wgpu-py runs on softrhi, and the run fails if that does not last."""

from __future__ import annotations

from typing import Any

import pytest

import softrhi as rhi

_DISPLACED = "softrhi_wgpu_displaced"


class WgpuOption:
    def __init__(self) -> None:
        try:
            from softrhi import webgpu

            webgpu.install()
        except (ImportError, rhi.Error) as error:
            raise pytest.UsageError(f"--softrhi-wgpu: {error}") from None
        self._is_installed = webgpu.is_installed
        self._displaced = False

    def pytest_report_header(self) -> str:
        return "wgpu: on softrhi"

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """An xdist worker has ended. One that crashed has no output."""
        self._displaced |= getattr(node, "workeroutput", {}).get(_DISPLACED, False)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._displaced |= not self._is_installed()
        getattr(session.config, "workeroutput", {})[_DISPLACED] = self._displaced
        if self._displaced and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._displaced:
            terminalreporter.line(
                "FAILED --softrhi-wgpu: another back end replaced softrhi during the run", red=True
            )
