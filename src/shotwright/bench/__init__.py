"""Goku-Bench and MuSS's Cinematic Narrative Benchmark. Each metric is a plain function of an opened case."""
