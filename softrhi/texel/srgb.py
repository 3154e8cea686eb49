"""The sRGB curve, as polynomials that give the same bits on every CPU.

Both are minimax fits that are exact at white. Decoding is within 2e-6 of the curve, and encoding
within 0.04 of a step, which leaves a blend well inside its 0.6.
"""

from softrhi.jit.lanes import Value, fma, polynomial, select, sqrt

# (linear - 1) / (x - 1) in powers of x = code / 255
_DECODE = (0.99912626, 0.96456742, 0.46924934, -0.33018571, 0.31989455, -0.20615371, 0.05851003)
# the code in powers of sqrt(linear)
_ENCODE = (-10.749249, 401.12308, -479.0033, 972.1308, -1232.5184, 831.4904, -227.47325)


def srgb_to_linear(code: Value) -> Value:
    """Linear light for an 8-bit code, given as a float from 0 to 255."""
    slope = polynomial(code, [term / 255 ** (power + 1) for power, term in enumerate(_DECODE)])
    return select(code > 0.04045 * 255, fma(code - 255, slope, 1.0), code * (1 / 12.92 / 255))


def linear_to_srgb(linear: Value) -> Value:
    """The unrounded 8-bit code for linear light from 0 to 1."""
    return select(linear > 0.0031308, polynomial(sqrt(linear), _ENCODE), linear * (12.92 * 255))
