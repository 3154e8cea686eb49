"""The output merger: depth and stencil tests, blending, write masks, and the parallel tile kernel.

`merge` is written once and emitted twice. Given a blend state it folds to a few instructions
inside a pipeline; given the address of a table row it becomes one shared routine for each format.
Both do the same arithmetic in the same order, so their bytes are equal.
"""
