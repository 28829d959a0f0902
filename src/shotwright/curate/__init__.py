"""Choosing clips: sources, lengths, quality filters, duplicates."""
