"""Knowing a recording by its content, wherever it is moved, renamed or copied to."""

import hashlib
from pathlib import Path

from vvad_ros.media.inputs import bag_paths, image_files

_CHUNK = 2**20  # bytes
_STORAGE = (".mcap", ".db3", ".zstd")


def recording_fingerprint(path: Path) -> str:
    """It tells nothing of the names or of the content. It is empty if the files cannot be read."""
    try:
        digests = sorted(map(_digest, _files(path)))
    except OSError:
        return ""
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16] if digests else ""


def same_recording(one: Path, other: Path) -> bool:
    """Both exist. Their content is read only if nothing quicker can tell."""
    ours, theirs = ({file.resolve() for file in _files(path)} for path in (one, other))
    if ours == theirs:
        return True
    if sum(file.stat().st_size for file in ours) != sum(file.stat().st_size for file in theirs):
        return False
    return recording_fingerprint(one) == recording_fingerprint(other) != ""


def _files(path: Path) -> list[Path]:
    """A bag's metadata is left out, since it holds its files' names."""
    path = path.parent if path.name == "metadata.yaml" else path
    if not path.is_dir():
        return [path] if path.is_file() else []
    if bag_paths(path):
        return [file for file in path.glob("[!.]*") if file.suffix in _STORAGE]
    return image_files(path)


def _digest(path: Path) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
    return digest.digest()
