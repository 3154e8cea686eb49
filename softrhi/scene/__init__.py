"""An offline renderer: models in, pictures, depth and ids out. docs/scenes.md is its manual.

A `Scene` is plain data that pickles. `formats` reads files into one, `pose` flattens it to the
meshes, lights and cameras of one instant, and `drawing` turns those into a `Frame` on a device.
Names load on first use, so reading a model never starts the compiler.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
