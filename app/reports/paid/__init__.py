"""Attribution and paid acquisition: what ads cost, who credits what to them, and what the ledger took."""
