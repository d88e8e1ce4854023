"""The command line."""

import gc


def main() -> None:
    # Loading the program and importing a file each make millions of objects and no garbage. At its
    # default pace the collector takes a tenth of their time, so it is slowed before anything loads.
    gc.set_threshold(200_000)
    from app.cli.commands import run

    run()
