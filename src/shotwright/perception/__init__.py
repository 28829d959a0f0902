"""What is in a video: shots, motion, objects, captions."""
