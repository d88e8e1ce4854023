"""The background tasks, their schedule, and the queue. This is the only package that imports arq or redis."""
