"""Running a plan against the result store. Knows nothing about video."""
