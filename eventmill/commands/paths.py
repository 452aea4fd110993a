"""Paths as callers give them."""

import os
from collections.abc import Iterable

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


def as_list(paths: Paths) -> list[str]:
    return [os.fspath(paths)] if isinstance(paths, str | os.PathLike) else [os.fspath(path) for path in paths]
