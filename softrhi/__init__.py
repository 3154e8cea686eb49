"""A JIT-compiled software rasterizer with a parallel output merger.

Names load on first use, so a program that only parses render state never starts the compiler.

PYTEST_DONT_REWRITE: or else pytest warns that a package with a plugin was imported before it.
"""

import lazy_loader

from softrhi import forks as forks

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
