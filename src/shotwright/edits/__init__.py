"""Goku's edit tasks and their verification."""
