"""Follows the manual as a reader would. Run as a script, it puts the real output and pictures into the pages.

    python tests/manual_pages.py [PAGE.md ...]

In a `console` block, a line with `$` is a command and the lines below are its output, with `...` where some is left
out. To show a further paragraph or table, type its first words and run this script. An `annlang` block marked
`save=FILE` is written to that file, `add=FILE` is appended to it, and `is=FILE` shows its statements. The picture
images/NAME/FIGURE.svg is that of the results folder NAME.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from difflib import SequenceMatcher
from pathlib import Path

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"^```(annlang|python|console)(?: (save|add|is)=(\S+))?\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
WIDTH = 104


def readings():
    """Lists of pages that share a folder: a page whose first lines say "continues [...](PAGE)" follows that one."""
    chains = {}
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        if BLOCK.search(text) and page.name != "plugins.md":  # that one is tested against the example plugin
            first = re.search(r"continues\s+\[[^\]]+\]\(([\w-]+\.md)\)", text[:1500])
            chains.setdefault(DOCS / first[1] if first else page, []).append(page)
    return [[first, *(page for page in pages if page != first)] for first, pages in chains.items()]


def output_of(command, refused, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {name: value for name, value in os.environ.items() if name != "COLUMNS"} | {"PATH": path}
    done = subprocess.run(
        command, shell=True, cwd=folder, capture_output=True, encoding="utf-8", env=environment, check=False
    )
    assert done.returncode == (2 if refused else 0), f"{command}\n{done.stderr}"
    return done.stderr if refused else done.stdout


def follow(page, folder, run=output_of):
    """Yields each output that the page shows: where it lies in the page, what is shown, and what was printed."""
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        language, action, name, body = block.groups()
        if action == "is":
            statements = re.findall(r"^[^#\n].*\n", (folder / name).read_text(encoding="utf-8"), re.M)
            yield block.span(4), body, "".join(statements)
        elif action:
            with (folder / name).open("a" if action == "add" else "w", encoding="utf-8") as file:
                file.write(body)
        elif language == "console":
            for command in COMMAND.finditer(block.string, *block.span(4)):
                yield command.span(2), command[2], run(command[1], command[2].startswith("error:"), folder)


def pictures(page, folder):
    """Each picture of the page that its commands drew, and the file that they wrote."""
    for name, figure in re.findall(r"images/([\w-]+)/([\w-]+\.svg)", page.read_text(encoding="utf-8")):
        (drawn,) = folder.glob(f"**/{name}/figures/{figure}")
        yield DOCS / "images" / name / figure, drawn


def is_excerpt(shown, printed):
    """Whether the parts between the `...` were printed, in order. Spaces and a last decimal may differ."""
    left = _words(printed)
    for part in map(_words, re.split(r"^\.\.\.$", shown, flags=re.M)):
        starts = range(len(left) - len(part) + 1)
        start = next((at for at in starts if all(map(_is_same, part, left[at : at + len(part)]))), None)
        if start is None:
            return False
        left = left[start + len(part) :]
    return True


def _words(text):
    return re.findall(r"[-+]?\d+\.\d+|\w+|[^\s─]", text)


def _is_same(shown, printed):
    if all(re.fullmatch(r"[-+]?\d+\.\d+", word) for word in (shown, printed)):
        return abs(float(shown) - float(printed)) < 1.5 * 10 ** -len(shown.partition(".")[2])
    return shown == printed


def refreshed(shown, printed):
    """The same paragraphs and tables as were shown. One that runs into `...` keeps its number of lines."""
    lines = [piece for line in printed.rstrip().splitlines() for piece in _wrapped(line.rstrip())] + [""]
    result, end = [], 0
    for paragraph, cut in re.findall(r"^((?:(?!\.\.\.$).+\n)+)(\.\.\.\n)?", shown, re.M):
        first, *rest = paragraph.splitlines()
        start = max(range(end, len(lines)), key=lambda at: _likeness(first, lines[at]))
        if _likeness(first, lines[start]) < 0.6:
            sys.exit(f"Nothing like `{first}` is printed any more. The output is:\n{printed}")
        result += _gap(lines, end, start)
        end = min(lines.index("", start), start + 1 + len(rest) if cut else len(lines))
        result += lines[start:end]
    return "".join(f"{line}\n" for line in result + _gap(lines, end, len(lines))[:-1]) if result else ""


def _wrapped(line):
    """As in a terminal, which wraps sentences and leaves tables alone."""
    if not line or "  " in line or "─" in line or re.match("[a-z]+ [^.]*$|target ", line):
        return [line]
    return textwrap.wrap(line, WIDTH, break_long_words=False, break_on_hyphens=False)


def _likeness(shown, line):
    shown, line = (re.sub(r"[\d.]+", "0", " ".join(text.split())) for text in (shown, line))
    return SequenceMatcher(None, shown, line[: len(shown)], autojunk=False).ratio()


def _gap(lines, end, start):
    skipped = lines[end:start]
    if not any(skipped):
        return skipped[:1]
    return [*([] if skipped[0] else [""]), "...", *([] if skipped[-1] or not end else [""])]


def refresh(pages):
    with tempfile.TemporaryDirectory() as folder:
        for page in pages:
            text = page.read_text(encoding="utf-8")
            for (start, end), shown, printed in reversed(list(follow(page, Path(folder)))):
                text = text[:start] + refreshed(shown, printed) + text[end:]
            page.write_text(text, encoding="utf-8")
            for kept, drawn in pictures(page, Path(folder)):
                kept.parent.mkdir(exist_ok=True)
                shutil.copyfile(drawn, kept)


if __name__ == "__main__":
    asked = {Path(name).name for name in sys.argv[1:]}
    for first, *others in readings():
        others = [page for page in others if page.name in asked or not asked]
        if others or first.name in asked or not asked:
            refresh([first, *others])
