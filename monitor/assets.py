"""Locates the folders that ship beside the code."""

from pathlib import Path
from typing import Literal


def folder(name: Literal["alembic", "reports", "runbooks"]) -> Path:
    """A wheel holds them inside the package; a checkout keeps them next to it."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
