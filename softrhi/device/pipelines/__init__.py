"""Pipelines. Each is compiled as a `Variant` for a pass, and blends there through a `Merger`."""
