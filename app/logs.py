"""Logging that cannot leak: a fault is logged by its type and its place, never by its message."""

import io
import logging
import re
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

import structlog
from structlog.typing import Processor

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


def configure_logs(level: int) -> None:
    structlog.configure(
        processors=_processors(sys.stderr),
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    # Below a warning, httpx logs each address that it calls, and some vendors take their password in it.
    logging.basicConfig(level=logging.WARNING, handlers=[_Libraries()], force=True)
    # The driver's warnings repeat the errors that it raises.
    logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)


def configure_service_logs() -> None:
    """Outside a terminal, makes every line that this process prints a JSON event, whoever prints it."""
    configure_logs(logging.INFO)
    logging.captureWarnings(True)
    sys.excepthook = lambda _, fault, __: log_fault(fault)
    threading.excepthook = lambda uncaught: _log_uncaught(uncaught.exc_value)
    sys.unraisablehook = lambda uncaught: _log_uncaught(uncaught.exc_value)
    if not sys.stdout.isatty():
        sys.stdout = _Events(structlog.wrap_logger(structlog.WriteLogger(sys.stdout), _processors(sys.stdout)).info)
    if not sys.stderr.isatty():
        sys.stderr = _Events(log.error)


def log_fault(fault: BaseException, **context: object) -> str:
    """Logs an unexpected exception, and returns what to tell the user."""
    log.error("fault", **_described(fault), **context)
    return f"salesledger has a fault ({type(fault).__name__}). Report it with the log, and retry once it is mended."


def _log_uncaught(fault: BaseException | None) -> None:
    if fault:
        log_fault(fault)


def _described(fault: BaseException) -> dict[str, object]:
    frames = traceback.extract_tb(fault.__traceback__)
    places = [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames]
    return {"type": type(fault).__name__, "places": places}


def _processors(stream: TextIO) -> list[Processor]:
    renderer = structlog.dev.ConsoleRenderer() if stream.isatty() else structlog.processors.JSONRenderer()
    return [structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso"), renderer]


class _Libraries(logging.Handler):
    """What uvicorn, arq and asyncio log, without the values that they would put into it."""

    def emit(self, record: logging.LogRecord) -> None:
        # asyncio writes its values into the message itself, in brackets or on later lines.
        wording = re.split(r"[\n(<]", str(record.msg), maxsplit=1)[0].strip()
        fault = record.exc_info and record.exc_info[1]
        write = log.error if record.levelno >= logging.ERROR else log.warning
        write(wording, logger=record.name, **(_described(fault) if fault else {}))


class _Events(io.TextIOBase):
    """A stream that makes an event of each write."""

    def __init__(self, emit: Callable[[str], object]) -> None:
        self._emit = emit

    def write(self, text: str) -> int:
        if event := text.strip():
            self._emit(event)
        return len(text)
