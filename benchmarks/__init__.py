"""Times softrhi beside other renderers on `softrhi.bench`'s scenes. See docs/benchmarks.md."""
