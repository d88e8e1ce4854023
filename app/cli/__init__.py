"""The command line.

Most commands only call the API, and should start at once. So a module that defines a command imports the service,
the settings and the logs only inside the function that needs them. A test checks this.
"""

import gc
import sys


def main() -> None:
    tune_interpreter()
    from app.cli.application import run

    try:
        run()
    finally:
        # Otherwise Python would search every live object for garbage before it exits.
        gc.freeze()


def tune_interpreter() -> None:
    """Set the pace of Python's garbage collector and of its thread switches."""
    # Loading the program and importing a file each make millions of objects and no garbage. At its
    # default pace the collector takes a tenth of their time, so it is slowed before anything loads.
    gc.set_threshold(200_000)
    # A thread that comes back from ClickHouse or a socket waits this long for a busy one, by default 5 ms.
    sys.setswitchinterval(0.001)
