"""The queue on Redis. This is the only package that imports arq."""
