"""History-based parsers: a tree is a sequence of decisions, found by beam search."""
