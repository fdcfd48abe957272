"""Constituency parsing as a sequence of decisions."""
