"""Pixel history, for tests. It is the device's own."""

from softrhi import Capture, PixelHistory, capture

__all__ = ["Capture", "PixelHistory", "capture"]
