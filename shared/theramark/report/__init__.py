"""HTML reports, their figures, and the files that results are written to."""
