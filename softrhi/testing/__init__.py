"""Tools for testing graphics code: image comparison, golden images and a pytest plugin.

pytest imports `plugin` in every suite, so names load on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
