"""Erasing a buyer, and deleting a connector or a client."""
