"""Bytes as text."""

import chardet

# Unrestricted detection misreads short Western text such as "T °C".
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def decode(data: bytes, encoding: str | None = None) -> str:
    """Return `data` as text. Without `encoding`, it is UTF-8, UTF-16 or Western Windows text."""
    if not encoding:
        detected = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
        encoding = detected["encoding"] or "utf-8"
    return data.decode(encoding, "replace").lstrip("\ufeff")
