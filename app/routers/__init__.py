"""The HTTP API, with one module for each resource. A route's name is its operation id, so it must not change."""
