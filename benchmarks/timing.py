"""Time and peak memory of a whole process. Needs a Unix."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

THERMOJAX = [sys.executable, "-m", "thermojax"]


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def timed(command, cache=None):
    environment = os.environ | ({"THERMOJAX_CACHE": str(cache)} if cache else {})
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or everyone compiles their imports each time
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return Timing(time.perf_counter() - start, usage.ru_maxrss / 1024, output)


def seconds_of(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start
