"""The only way into the ledger."""
