"""The benchmark scenes as plain data, and softrhi's way of drawing them.

`work` says what a scene may ask for, `scenes` lists them, and `renderer` draws one. Only the last
loads Numba, so another renderer's process can read the same scenes cheaply.
"""
