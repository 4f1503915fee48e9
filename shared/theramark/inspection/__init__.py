"""`theramark inspect`: who is in a cohort, who is out and why, and its mutational landscape."""
