"""Counted grammars."""
