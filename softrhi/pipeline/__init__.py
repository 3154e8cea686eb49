"""Joins the stages into two routines for each pipeline, and runs a pass through the kernels."""
