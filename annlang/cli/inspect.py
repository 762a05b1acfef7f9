"""`annlang inspect`: what was read."""

from pathlib import Path


def inspect(data: str) -> None:
    """Show what is read from a data file."""
    from annlang.data import load_data

    print(load_data(Path(data), []).matrix.shape)
