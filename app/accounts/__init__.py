"""The rules for creating and changing clients and connectors."""
