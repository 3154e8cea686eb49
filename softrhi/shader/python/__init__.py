"""The Python front end: an interpreter for a function's syntax tree, whose effect is to write IR.

Whatever is known while compiling (captured numbers, tuples, functions) is computed there and then,
as Python would. Calls are inlined.
"""
