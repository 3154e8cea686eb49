"""The renderers, each in a process of its own.

A driver is chosen by environment variables that its loader reads once, so two cannot share a
process. `process` starts them and `worker` runs inside; the other modules each do `softrhi.bench`
work through one API. The benchmarks and the tests in tests/peers both go through here.
"""


class Unavailable(Exception):
    """Why a renderer gave no result. The class's name is what a report shows."""


class Missing(Unavailable):
    """It is not installed."""


class Lacks(Unavailable):
    """It does not have a feature that the work needs."""


class Failed(Unavailable):
    """It raised an error or crashed."""
