"""Unreal Engine's static state templates. `softrhi.unreal` is their public face."""
