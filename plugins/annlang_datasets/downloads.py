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
            path = folder / download.name
            absence = "may not be read" if os.access(path, os.F_OK) else "is not there yet"
            state = "is damaged" if os.access(path, os.R_OK) else absence
            raise Mistake(
                f"`data {dataset}` needs {path}, which {state}, and {why_failed(error)}.",
                f"Put these files in {folder}, or in a folder that the variable ANNLANG_DATA names:{addresses}",
            ) from error
    return tuple(folder / download.name for download in downloads)


def retrieve(download: Download, folder: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    folder.mkdir(parents=True, exist_ok=True)

    def save(url: str, scratch: str, _: object) -> None:
        # pooch's scratch file is its owner's alone. One made anew follows the umask, as a shared folder needs.
        Path(scratch).unlink()
        with Path(scratch).open("xb") as file:
            pooch.HTTPDownloader(timeout=PATIENCE)(url, file, None)

    pooch.retrieve(download.url, download.sha256, fname=download.name, path=folder, downloader=save)


def why_failed(error: BaseException) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the download failed (the server answered {error.response.status_code} {error.response.reason})"
    if isinstance(error, requests.RequestException):
        through = " at the proxy" if isinstance(error, requests.exceptions.ProxyError) else ""
        return f"the download failed{through} ({first_cause(error)})"
    if isinstance(error, OSError):
        return f"it cannot be saved ({error.strerror})"
    return "the server sent a file with other contents"


def first_cause(error: BaseException) -> str:
    """The system's own words, such as "Connection refused", from under the libraries' wrappings."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
