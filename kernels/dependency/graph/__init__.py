"""Kernels of the graph-based dependency parsers."""
