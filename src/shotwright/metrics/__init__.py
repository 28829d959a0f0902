"""Measurements of clips and edits; filters and benchmarks share them."""
