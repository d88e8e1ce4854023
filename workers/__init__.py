"""The queue and the leases on Redis. This is the only package that imports arq or redis."""
