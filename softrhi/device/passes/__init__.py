"""Render passes and command lists: their targets, their commands, and what they measure."""
