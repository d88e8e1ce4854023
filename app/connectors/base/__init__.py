"""What every connector shares: the contract, the HTTP client, replies, pagination and field parsers."""
