"""WooCommerce's orders and refunds as ledger rows."""
