"""Phrase-structure trees, and what their parsers share."""
