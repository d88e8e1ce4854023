"""Reports on checkouts: funnels, and upsell paths."""
