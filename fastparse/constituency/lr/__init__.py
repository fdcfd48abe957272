"""Probabilistic LR parsing."""
