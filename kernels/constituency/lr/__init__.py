"""LALR(1) tables, and parsing with them."""
