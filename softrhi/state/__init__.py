"""Frozen, hashable render state and the format table. Nothing here compiles or imports Numba."""
