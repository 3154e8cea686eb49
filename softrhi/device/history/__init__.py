"""Pixel history: a captured pass is replayed for one pixel, with probes in its real stages."""
