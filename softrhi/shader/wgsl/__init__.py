"""The WGSL front end.

`syntax` parses. `declarations`, `statements` and `expressions` check the tree, and leave typed
`nodes` that know how to write themselves. `entry` runs those, with every call inlined, through the
layers that Python shaders use. `module` is the public face, and skips all this on a cache hit.
"""
