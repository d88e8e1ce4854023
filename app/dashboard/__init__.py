"""The dashboard: pages over the same report functions as the API."""
