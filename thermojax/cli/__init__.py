"""The command line: parse, call the Python API, show."""

import gc
import io
import os
import sys


def main() -> None:
    # Loading JAX makes many lasting objects, and collecting among them only costs time.
    gc.set_threshold(1_000_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # solves would idle its threads anyway
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a redirected one is not Unicode
        sys.stdout.reconfigure(errors="backslashreplace")
    from thermojax.cli.commands import thermojax

    try:
        thermojax()
    except SystemExit as stop:
        if not stop.code:  # everything is written, so skip the slow unloading
            sys.stdout.flush()
            os._exit(0)
        raise
