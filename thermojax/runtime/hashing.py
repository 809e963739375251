"""Content hashes, for the keys of caches, checkpoints and saved files."""

import hashlib
import json
from typing import Any

import numpy as np


def compute_hash(*values: Any) -> str:
    """Return the SHA-256 of JSON values, numeric arrays and objects that have a `content_hash`."""
    return hashlib.sha256(json.dumps(values, default=_encode_value).encode()).hexdigest()


def _encode_value(value: Any) -> Any:
    if hasattr(value, "content_hash"):
        return value.content_hash
    array = np.asarray(value, float, order="C")
    return array.shape, hashlib.sha256(array).hexdigest()
