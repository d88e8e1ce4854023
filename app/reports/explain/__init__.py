"""The explanation of one order."""
