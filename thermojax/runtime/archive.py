"""Versioned file formats: dataclasses as JSON and named arrays, which load without running code."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, NoReturn, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd

from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike, atomic, read_bytes

Arrays = dict[str, np.ndarray]
Document = dict[str, Any]  # JSON, in which an array is represented by its name

_HEADER = "model.json"
_MAX_UNPACKED_BYTES = 2**31


class DamagedFileError(Exception):
    """A file's content is invalid. `FileFormat.reporting_damage` adds the path."""


class _FileMapping(dict[str, Any]):
    """Read from a file, so a missing key is damage, unlike a KeyError of our own code."""

    def __missing__(self, key: str) -> NoReturn:
        raise DamagedFileError(f"{key!r} is missing")


@dataclass(frozen=True)
class FileFormat:
    """The schema of one kind of file, and the migrations from its earlier versions.

    A schema is a string of the file's keys for a class's fields, in the order of those fields, so
    no class or field name is stored. The key "-" omits a field, which loads as its default.

    Attributes
    ----------
    schema : Of the saved object.
    part_schemas : Of each dataclass or NamedTuple inside it.
    type_tags : The stored "type" of each class that is a member of a union.
    migrations : The function at index i converts a document of version i + 1 to version i + 2.
    """

    kind: str
    schema: str
    part_schemas: Mapping[type, str] = field(default_factory=dict)
    type_tags: Mapping[type, str] = field(default_factory=dict)
    migrations: Sequence[Callable[[Document, Arrays], Document]] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def save(self, path: PathLike, value: Any) -> None:
        """Write a zip file of `model.json` and a .npy file for each array."""
        document, arrays = self.encode(value)
        header = {
            "format": f"thermojax {self.kind}",
            "version": self.version,
            "checksum": compute_checksum(document, arrays),
            "settings": document,
        }
        with atomic(path) as target, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_HEADER, json.dumps(header, indent=1))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)

    def load[T](self, path: PathLike, cls: type[T]) -> T:
        """Read a file that `save` wrote, in this release or an earlier one."""
        with self.reporting_damage(path):
            header, arrays = _read_zip(read_bytes(path))
            if header["format"] != f"thermojax {self.kind}":
                raise InputError(f"{path}: holds a {header['format']!r}. Give a {self.kind}.")
            # Files of 0.2.0 have only the zip's CRCs, which miss an edited or a removed member.
            if header.get("checksum") not in (None, compute_checksum(header["settings"], arrays)):
                raise DamagedFileError("its checksum does not match")
            document = self.migrate(path, header["version"], header["settings"], arrays)
            return self.decode(cls, document, arrays)

    def migrate(self, path: PathLike, version: Any, document: Any, arrays: Arrays) -> Document:
        """Return `document` in the current version."""
        if _require_type(version, int) not in range(1, self.version + 1):
            raise InputError(
                f"{path}: is a {self.kind} of format {version}, and this thermojax reads formats "
                f"up to {self.version}. Upgrade thermojax."
            )
        for migration in self.migrations[version - 1 :]:
            document = _FileMapping(migration(_require_type(document, dict), arrays))
        return document

    @contextmanager
    def reporting_damage(self, path: PathLike) -> Iterator[None]:
        """Turn a DamagedFileError into an InputError. Any other exception is a bug, and passes."""
        try:
            yield
        except DamagedFileError as error:
            raise InputError(
                f"{path}: is damaged, or is not a thermojax {self.kind} ({error}). Restore it, or "
                "make it again."
            ) from None

    def encode(self, root: Any) -> tuple[Document, Arrays]:
        arrays: Arrays = {}

        def encode_value(value: Any, name: str) -> Any:
            if value is root or type(value) in self.part_schemas:
                keys = self._get_keys(type(value))
                tag = {"type": tag} if (tag := self.type_tags.get(type(value))) else {}
                value = tag | {key: getattr(value, attribute) for attribute, key in keys.items()}
            if isinstance(value, dict):
                return {key: encode_value(part, f"{name}/{key}") for key, part in value.items()}
            if isinstance(value, list | tuple):
                return [encode_value(part, f"{name}/{i}") for i, part in enumerate(value)]
            if isinstance(value, pd.DataFrame):
                return value.to_dict("tight")
            if isinstance(value, np.ndarray):
                arrays[name[1:]] = value
                return name[1:]
            return value.item() if isinstance(value, np.generic) else value

        return encode_value(root, ""), arrays

    def decode[T](self, root_class: type[T], document: Document, arrays: Arrays) -> T:
        """Only the classes that the annotations name are built. `Any` stands for an array."""

        def decode_value(annotation: Any, value: Any) -> Any:
            container, members = get_origin(annotation), get_args(annotation)
            if container is UnionType and NoneType in members:
                return None if value is None else decode_value(members[0], value)
            if container is UnionType:
                classes = _FileMapping({self.type_tags[member]: member for member in members})
                return decode_value(classes[_require_type(value, dict)["type"]], value)
            if container is dict:
                items = _require_type(value, dict).items()
                return {key: decode_value(members[1], part) for key, part in items}
            if container in (list, tuple):
                return container(decode_value(members[0], x) for x in _require_type(value, list))
            if annotation is root_class or annotation in self.part_schemas:
                hints, keys = get_type_hints(annotation), self._get_keys(annotation).items()
                _require_type(value, dict)
                return annotation(**{a: decode_value(hints[a], value[key]) for a, key in keys})
            if annotation is pd.DataFrame:
                return pd.DataFrame.from_dict(_require_type(value, dict), "tight")
            if annotation in (np.ndarray, Any):
                return arrays[_require_type(value, str)]
            json_types = {float: int | float, int: int, bool: bool, str: str}
            return _require_type(value, json_types[annotation])

        return decode_value(root_class, document)

    def _get_keys(self, cls: Any) -> dict[str, str]:
        """Return the file's key by attribute name."""
        attributes = [entry.name for entry in fields(cls)] if is_dataclass(cls) else cls._fields
        pairs = zip(attributes, self.part_schemas.get(cls, self.schema).split(), strict=True)
        return {attribute: key for attribute, key in pairs if key != "-"}


def compute_checksum(document: Document, arrays: Arrays) -> str:
    """Return the SHA-256 of an encoded object. Saved files hold it, so it must never change."""
    digest = hashlib.sha256(json.dumps(document).encode())
    for array in arrays.values():
        digest.update(array.tobytes())
    return digest.hexdigest()


def parse_document(data: bytes) -> Document:
    try:
        return _require_type(json.loads(data, object_hook=_FileMapping), dict)
    except (ValueError, RecursionError):
        raise DamagedFileError("its header is not JSON") from None


def _read_zip(data: bytes) -> tuple[Document, Arrays]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise DamagedFileError("it unpacks to over 2 GB")
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {n.removesuffix(".npy"): np.load(io.BytesIO(archive.read(n))) for n in names}
            return parse_document(archive.read(_HEADER)), _FileMapping(arrays)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        raise DamagedFileError(error) from None


def _require_type(value: Any, expected_type: Any) -> Any:
    if not isinstance(value, expected_type):
        raise DamagedFileError(f"{value!r:.40} has the wrong type")
    return value
