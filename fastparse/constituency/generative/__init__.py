"""The parsers that count a treebank."""
