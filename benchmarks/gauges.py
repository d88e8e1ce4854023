"""What several benchmarks measure with. Memory and CPU time are read from /proc, so they need Linux."""

import math
import os
import sys
import time
from pathlib import Path
from statistics import median


def memory_mb(pid, gauge="VmHWM"):
    """The most that the process has held, or with VmRSS what it holds now."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{gauge}:")[1].split()[0]) * 1024 / 1e6


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def p99(values):
    return sorted(values)[math.ceil(len(values) * 0.99) - 1]


def time_in_turn(*calls, rounds, long_seconds=math.inf):
    """The median seconds of each call. They take turns, so that a drifting machine treats all alike.

    There is no further round after one that took `long_seconds`.
    """
    turns = []
    while len(turns) < rounds and max(map(sum, turns), default=0) < long_seconds:
        turns.append([_time_once(call) for call in calls])
    return [median(seconds) for seconds in zip(*turns, strict=True)]


def _time_once(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def wait_for(look, pause, seconds=600):
    """Looks at a steady pace, so that the pause adds the same to every measurement."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            sys.exit(f"Gave up after waiting {seconds} s.")
        time.sleep(pause)
    return found


def require_same(ours, theirs):
    if ours != theirs:
        sys.exit(f"The answers differ: {ours} against {theirs}.")
