"""Buffers that never change, and raw buffers that can."""
