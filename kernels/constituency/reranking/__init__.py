"""Kernels for reranking lists of trees."""
