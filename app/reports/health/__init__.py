"""Sync Health, and the metrics that are made from it."""
