"""Reading the small text files that users write: studies and gene lists."""

from pathlib import Path

from annlang.plugin import Mistake

LARGEST = 1_000_000  # bytes


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as file:
            content = file.read(LARGEST + 1)
    except OSError as error:
        raise Mistake(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if len(content) > LARGEST:
        raise Mistake(f"{path} is over 1 MB, too large for a study or a gene list.", "Is it the data file?")
    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None or "\0" in str(text):
        raise Mistake(f"{path} is not a text file.", "Save it as plain text, in UTF-8.")
    return str(text)
