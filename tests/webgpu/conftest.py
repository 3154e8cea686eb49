import pytest

import softrhi.webgpu
from tests.webgpu.rig import Rig


@pytest.fixture(scope="package")
def rig():
    """On the adapter alone: installing would last for the whole process."""
    return Rig(softrhi.webgpu.adapter())
