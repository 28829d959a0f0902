"""MuSS: sequences of shots, their cast and captions, and references from other shots."""
