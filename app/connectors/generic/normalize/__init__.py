"""Turning generic records into ledger rows."""
