"""Textures and render targets, which are both faces of a `Resource`.

A resource has a `Plane` for its colour or depth, and one for its stencil. A plane keeps tiles in a
`Surface` for each image that is drawn into, and rows that shaders read through a `View`.
"""
