"""The list of ledger rows, and its exports."""
