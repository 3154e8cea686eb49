"""From a posed scene to a frame, through the device's public API.

Shaders work in *eye space*: the world's axes, with the camera at the origin and lengths divided by
a power of two near the far plane's distance. Matrices reach it in float64, so float32 serves a
watch or a city, however far from the origin.

A frame takes up to five passes: shadow maps; opaque colour; translucent colour in depth order;
straight alpha; and one single-sampled probe for depth, normals and ids. Shaders are specialised on
a material's features through closure constants, and each variant is built once.
"""
