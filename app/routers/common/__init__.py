"""What the routes share: authentication, limits, errors and paging."""
