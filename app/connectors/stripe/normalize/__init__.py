"""Stripe's objects as ledger rows. Each charge is an order, and only a charge makes a sale."""
