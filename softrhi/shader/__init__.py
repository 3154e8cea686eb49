"""Shaders: the names that they are written with, and their compiler.

A front end (`python/`) works on typed `values` through `operators`, `access`, `library` and
`control`, which write the `ir`. `interface` closes that into a `Program`, and `lowering` turns it
into lanes inside a pipeline's routine.
"""

import builtins
from typing import TYPE_CHECKING

from softrhi.limits import LOOP_BUDGET as LOOP_BUDGET
from softrhi.shader import library
from softrhi.shader.library import *  # noqa: F403
from softrhi.shader.program import Shader as Shader
from softrhi.shader.python import vocabulary
from softrhi.shader.python.entry import fragment as fragment
from softrhi.shader.python.entry import vertex as vertex
from softrhi.shader.python.vocabulary import *  # noqa: F403

if not TYPE_CHECKING:
    # `min`, `abs` and the like can be imported by name, but `*` must not hide Python's own.
    __all__ = ["LOOP_BUDGET", "Shader", "fragment", "vertex", *vocabulary.TYPE_NAMES]
    __all__ += [name for name in library.BUILTINS if not hasattr(builtins, name)]
