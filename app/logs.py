"""Logging that cannot leak: a fault is logged by its type and its place, never by its message."""

import logging
import sys
import traceback
from pathlib import Path

import structlog

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


def configure_logs(level: int) -> None:
    terminal = sys.stderr.isatty()
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.dev.ConsoleRenderer() if terminal else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    # The driver's warnings repeat the errors that it raises.
    logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)


def log_fault(fault: BaseException, **context: object) -> str:
    """Logs an unexpected exception, and returns what to tell the user."""
    frames = traceback.extract_tb(fault.__traceback__)
    places = [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames]
    log.error("fault", type=type(fault).__name__, places=places, **context)
    return f"salesledger has a fault ({type(fault).__name__}). Report it with the log, and retry once it is mended."
