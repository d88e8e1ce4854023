"""The reconciliation report: from each vendor's totals to the ledger's."""
