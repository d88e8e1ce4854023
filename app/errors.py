"""What can go wrong, named for the fact. Every message gives the cause and the remedy."""


class Problem(Exception):
    """An error that a user can act on. Its message is safe to show, store and log."""

    status = 400


class Unauthorized(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    status = 422


class StorageUnavailable(Exception):
    """ClickHouse could not do what was asked. The same call may work later."""
