"""A dataset again, in the layout that a trainer reads. Each layout is a folder of its own in the output folder."""
