"""A protocol for each role, its backends, and the profiles that choose among them."""
