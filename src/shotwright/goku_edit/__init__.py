"""Goku-Edit: two Wan transformers, one for the edited video and one for its mask, that attend to each other."""
