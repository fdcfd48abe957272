"""Kernels of the log-linear model: charts as forests, their features, and derivations."""
