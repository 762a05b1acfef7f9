"""Files that are fetched on first use, checked by hash and kept."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from annlang.plugin import Mistake

PATIENCE = 8  # seconds of silence before a server counts as unreachable


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def is_in(self, folder: Path) -> bool:
        path = folder / self.name
        return os.access(path, os.R_OK) and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def data_folder() -> Path:
    if chosen := os.environ.get("ANNLANG_DATA"):
        return Path(chosen).expanduser()
    import pooch

    return Path(pooch.os_cache("annlang"))


def fetch(dataset: str, downloads: Sequence[Download]) -> tuple[Path, ...]:
    """The files' paths. A folder that holds them all is only read."""
    folder = data_folder()
    wanted = [download for download in downloads if not download.is_in(folder)]
    for place, download in enumerate(wanted):
        try:
            retrieve(download, folder)
        except (OSError, ValueError) as error:
            addresses = "".join(f"\n  {download.url}" for download in wanted[place:])
            state = "is damaged" if os.access(folder / download.name, os.R_OK) else "is not there yet"
            raise Mistake(
                f"`data {dataset}` needs {folder / download.name}, which {state}, and {why_failed(error)}.",
                f"Put these files in {folder}, or in a folder that the variable ANNLANG_DATA names:{addresses}",
            ) from error
    return tuple(folder / download.name for download in downloads)


def retrieve(download: Download, folder: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    folder.mkdir(parents=True, exist_ok=True)
    downloader = pooch.HTTPDownloader(timeout=PATIENCE)
    pooch.retrieve(download.url, download.sha256, fname=download.name, path=folder, downloader=downloader)


def why_failed(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"it cannot be saved ({error.strerror})" if error.filename else "the download failed"
    return "the server sent a file with other contents"
