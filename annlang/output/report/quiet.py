"""Keeps matplotlib's complaints, of font caches or missing glyphs, from the user."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_ONE_AT_A_TIME = threading.Lock()  # matplotlib's settings and the warning filters are global


@contextmanager
def quietly() -> Iterator[None]:
    logger = logging.getLogger("matplotlib")
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        level = logger.level
        logger.setLevel(logging.CRITICAL)
        try:
            yield
        finally:
            logger.setLevel(level)
