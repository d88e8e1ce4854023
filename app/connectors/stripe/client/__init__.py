"""Reading from Stripe's API."""
