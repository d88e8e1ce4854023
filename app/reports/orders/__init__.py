"""The list of orders, with their items, refunds and running totals."""
