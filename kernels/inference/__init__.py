"""Exact inference over trees: charts, spanning trees and the Matrix-Tree theorem."""
