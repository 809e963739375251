"""JAX's settings for a command. It owns its process, so unlike the API it may change them."""

import os
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from thermojax.runtime.errors import InputError
from thermojax.runtime.files import cache_folder

_CACHE_WARNING = r"Error (reading|writing) persistent compilation cache entry for '([\w-]*)"


def set_up_jax(device: str) -> None:
    # By default JAX reserves 75% of a GPU's memory, so a second command could not start.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    if device == "cpu":
        jax.config.update("jax_platforms", "cpu")
    elif jax.default_backend() != "gpu":
        raise InputError('JAX finds no GPU. Install thermojax with its "cuda" extra, or use cpu.')
    enable_compilation_cache()


def enable_compilation_cache() -> None:
    """Keep compiled code between commands, and replace any entry that cannot be read.

    JAX writes an entry in place and never overwrites one, so a killed process can leave it
    truncated. JAX then warns, compiles, and stores the result if the file has been deleted.
    """
    import jax

    directory = os.environ.get("JAX_COMPILATION_CACHE_DIR")
    if directory is None:
        directory = str(cache_folder("compiled"))
        try:
            Path(directory).mkdir(mode=0o700, parents=True, exist_ok=True)  # entries are executed
        except OSError:
            return
    jax.config.update("jax_compilation_cache_dir", directory)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    show_warning = warnings.showwarning

    def handle_warning(message: Warning | str, *arguments: Any, **options: Any) -> None:
        if not (match := re.match(_CACHE_WARNING, str(message))):
            show_warning(message, *arguments, **options)
        elif match[1] == "reading":  # the warning names the function, but not the entry's hash
            for entry in Path(directory).glob(f"{match[2]}*-cache"):
                with suppress(OSError):
                    entry.unlink()

    warnings.showwarning = handle_warning
    warnings.filterwarnings("always", _CACHE_WARNING)
