"""Scratch files are named after their process, so that what a killed one left can be told from a live one's work."""

import os
import platform
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import psutil

_OWNER = re.compile(r"(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{8}")
_LONGEST_WRITING = 24 * 3600  # seconds; another machine's process cannot be asked whether it lives


def scratch_name() -> str:
    return f"{_machine()}-{os.getpid()}-{secrets.token_hex(4)}"


def has_owner(path: Path) -> bool:
    return bool(_OWNER.search(path.name))


def abandoned(folder: Path, pattern: str) -> list[Path]:
    """The scratch files in `folder` that no process is working on."""
    found = []
    for path in folder.glob(pattern):
        with suppress(OSError):  # its owner may just have finished
            if not path.is_symlink() and not _in_use(path):
                found.append(path)
    return found


def _in_use(path: Path) -> bool:
    owner = _OWNER.search(path.name)
    if not owner or time.time() - path.stat().st_mtime > _LONGEST_WRITING:
        return False
    if owner["machine"] != _machine():
        return True
    try:
        return psutil.Process(int(owner["process"])).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


def _machine() -> str:
    """Containers may share a host's name, and still number their processes apart."""
    return f"{crc32(os.fsencode(platform.node() + os.path.realpath('/proc/self/ns/pid').rpartition('/')[2])):08x}"
