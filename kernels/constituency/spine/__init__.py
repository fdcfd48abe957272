"""Kernels of the spine parser."""
