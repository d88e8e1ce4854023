"""The coverage report: what could not be classified, and what the totals leave out."""
