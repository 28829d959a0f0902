"""Reading and writing video, and the pixel arithmetic that needs no model."""
