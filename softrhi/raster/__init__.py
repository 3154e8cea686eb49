"""From clip-space vertices to covered 4x4 blocks.

The geometry kernel takes chunks of a pass on every core: `assembly` picks the vertices to shade,
`projection` snaps them, `culling` finds each primitive's tiles, `clipping` cuts the rare one that
needs it, and `binning` files it. Later, tile by tile, `shapes` turns 16 primitives at a time into
edges, `coverage` lists their blocks, and `interpolation` gives the values inside.
"""
