"""The cohorts report: what customers are worth as they age."""
