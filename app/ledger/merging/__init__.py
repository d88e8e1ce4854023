"""Merging a new version of a record with what is stored for its order."""
