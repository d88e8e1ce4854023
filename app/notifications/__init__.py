"""Telling people when something breaks, and when it works again."""
