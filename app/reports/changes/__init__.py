"""The changes report: why a total is not what it was."""
