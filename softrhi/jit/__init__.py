"""Lane values, maths, machine code and its cache, and the parallel launch.

Stages are ordinary Python functions over `lanes.Value`. Running one emits instructions, so a
Python `if` or `for` is taken while generating, and only the constructs of `flow` reach the machine
code. LLVM maps the 16 lanes to whatever vectors the CPU has.
"""
