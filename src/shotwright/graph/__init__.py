"""Node declarations, saved workflows, and the plans made from them."""
