"""The `device` fixture: a plugin of its own, which `plugin` loads unless the name is taken."""

from __future__ import annotations

import pytest

import softrhi as rhi


@pytest.fixture(scope="session")
def device() -> rhi.Device:
    """A softrhi device."""
    return rhi.Device()
