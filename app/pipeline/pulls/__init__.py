"""The pull engine: what to ask a vendor for and when, and what to do with the answer."""
