"""The tree-adjoining parser of Carreras, Collins and Koo (2008)."""
