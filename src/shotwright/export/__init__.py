"""The output folder: manifest, media and report."""
