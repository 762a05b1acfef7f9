"""Reading the small text files that users write: studies and gene lists."""

from pathlib import Path

from annlang.plugin import Mistake
from annlang.plugin.files import decoded

LARGEST = 1_000_000  # bytes


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST + 1)
    except OSError as error:
        raise Mistake(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if len(content) > LARGEST:
        raise Mistake(f"{path} is over 1 MB, too large for a study or a gene list.", "Is it the data file?")
    if (found := decoded(content)) is None:
        raise Mistake(f"{path} is not a text file.", "Save it as plain text, in UTF-8.")
    return found.text
