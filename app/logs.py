"""Logging that cannot leak: a fault is logged by its type and its place, never by its message."""

import io
import logging
import re
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import TextIO

import structlog
from structlog.typing import Processor

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()

_MAX_CAUSES = 10


def configure_logs(level: int) -> None:
    structlog.configure(
        processors=_build_processors(sys.stderr),
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    # Below a warning, httpx logs each address that it calls, and some vendors take their password in it.
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryHandler()], force=True)
    # Their own commands give them handlers. uvicorn's would log each URL, and a postback's URL holds its secret.
    for name in ("uvicorn", "uvicorn.error", "uvicorn.access", "arq"):
        library = logging.getLogger(name)
        library.handlers.clear()
        library.setLevel(logging.WARNING)
        library.propagate = True
    # The driver's warnings repeat the errors that it raises.
    logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)
    # Apprise writes parts of an address into its messages, and each address is a secret.
    logging.getLogger("apprise").propagate = False


def configure_service_logs() -> None:
    """Make every line that this process prints a JSON event, unless it prints to a terminal."""
    configure_logs(logging.INFO)
    logging.captureWarnings(True)
    sys.excepthook = lambda _, fault, __: log_fault(fault)
    threading.excepthook = lambda uncaught: _log_uncaught(uncaught.exc_value)
    sys.unraisablehook = lambda uncaught: _log_uncaught(uncaught.exc_value)
    if not sys.stdout.isatty():
        sys.stdout = _EventStream(
            structlog.wrap_logger(structlog.WriteLogger(sys.stdout), _build_processors(sys.stdout)).info
        )
    if not sys.stderr.isatty():
        sys.stderr = _EventStream(log.error)


def log_fault(fault: BaseException, **context: object) -> str:
    """Log an unexpected exception, and return what to tell the user."""
    log.error("fault", **_describe_fault(fault), **context)
    return f"salesledger has a fault ({type(fault).__name__}). Report it with the log, and retry once it is mended."


def _log_uncaught(fault: BaseException | None) -> None:
    if fault:
        log_fault(fault)


def _describe_fault(fault: BaseException) -> dict[str, object]:
    """Describe an exception and those that led to it, nearest first."""
    described = _describe_exception(fault)
    causes = [_describe_exception(cause) for cause in _list_causes(fault)]
    return described | ({"causes": causes} if causes else {})


def _list_causes(fault: BaseException) -> list[BaseException]:
    """List what led to an exception, even where `from None` hid it: only messages can leak, and none is logged."""
    chain = [fault]
    for link in chain:
        members = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        for cause in (link.__cause__ or link.__context__, *members):
            if cause is not None and cause not in chain and len(chain) <= _MAX_CAUSES:
                chain.append(cause)
    return chain[1:]


def _describe_exception(error: BaseException) -> dict[str, object]:
    frames = traceback.walk_tb(error.__traceback__)
    places = [f"{_find_package_path(frame)}:{line} {frame.f_code.co_name}" for frame, line in frames]
    described: dict[str, object] = {"type": type(error).__name__, "places": places}
    if isinstance(error, OSError) and isinstance(error.errno, int):
        described["errno"] = error.errno
    return described


def _find_package_path(frame: FrameType) -> str:
    """Find a frame's file from its top package down, such as app/connectors/hyros/client.py.

    Many files share a name, and a whole path could hold a user's.
    """
    package = frame.f_globals.get("__package__")
    depth = len(package.split(".")) if package else 0
    return "/".join(Path(frame.f_code.co_filename).parts[-depth - 1 :])


def _build_processors(stream: TextIO) -> list[Processor]:
    renderer = structlog.dev.ConsoleRenderer() if stream.isatty() else structlog.processors.JSONRenderer()
    return [structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso"), renderer]


class _LibraryHandler(logging.Handler):
    """Logs what uvicorn, arq and asyncio report, without the values that they would put into the message."""

    def emit(self, record: logging.LogRecord) -> None:
        # asyncio writes its values into the message itself, in brackets or on later lines.
        wording = re.split(r"[\n(<]", str(record.msg), maxsplit=1)[0].strip()
        fault = record.exc_info and record.exc_info[1]
        write = log.error if record.levelno >= logging.ERROR else log.warning
        write(wording, logger=record.name, **(_describe_fault(fault) if fault else {}))


class _EventStream(io.TextIOBase):
    """A stream that makes an event of each write."""

    def __init__(self, emit: Callable[[str], object]) -> None:
        self._emit = emit

    def write(self, text: str) -> int:
        event = text.strip()
        if event:
            self._emit(event)
        return len(text)
