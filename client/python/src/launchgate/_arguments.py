"""Errors that name a wrong argument, and say what to give instead."""

from __future__ import annotations

import os
from pathlib import Path


def wrong_type(name: str, value: object, wanted: str) -> TypeError:
    """Shows only the value's type, since the value may be a whole module or a private key."""
    return TypeError(f"{name} takes {wanted}, not {type(value).__name__}")


def read_file(name: str, path: str | os.PathLike[str], wanted: str) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise wrong_type(name, path, wanted)
    if isinstance(path, str) and "\n" in path and not os.path.exists(path):
        raise ValueError(f"{name} takes {wanted}, not text of several lines")
    return Path(path).read_bytes()
