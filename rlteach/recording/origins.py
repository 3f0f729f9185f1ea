"""Tells the reader's own code from that of libraries."""

import sys
import traceback
from pathlib import PurePath
from typing import Any


def is_readers(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of a notebook or module that the reader wrote."""
    package = str(namespace.get("__name__")).partition(".")[0]
    folders = PurePath(namespace.get("__file__") or "").parts
    is_installed = "site-packages" in folders or "dist-packages" in folders
    return not (is_installed or package == "rlteach" or package in sys.stdlib_module_names)


def readers_lines(error: BaseException) -> traceback.StackSummary:
    """The lines of the reader's own code that led to an error, the innermost last."""
    frames = traceback.walk_tb(error.__traceback__)
    return traceback.StackSummary.extract((f, n) for f, n in frames if is_readers(f.f_globals))
