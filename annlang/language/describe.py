"""What users are told of a word: in `annlang words`, in the reference page and in an editor."""

import inspect
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from annlang.language.bind import usage
from annlang.language.core_words import RoundRobin
from annlang.language.options import BOUNDS, Option, Repeats, options_of
from annlang.language.statements import spell
from annlang.language.vocabulary import Entry

# Each kind of word, in the order of a study: its heading, and the statement that introduces it.
KINDS = {
    "setting": ("Settings", ""),
    "dataset": ("Datasets", "data"),
    "prepare": ("Prepare steps", ""),
    "aligner": ("Aligning cohorts", ""),
    "step": ("Training and gene sets", ""),
    "encoder": ("Encoders", "encode"),
    "backend": ("Backends", "backend"),
    "selector": ("Selectors", ""),
}
_PREFACE = """# Words

Every word of the language, as `annlang words WORD` shows it. Square brackets mark what may be left out, and `|`
separates alternatives. `N` is a whole number, `X` any number, `P%` a percentage and `xR` repeats, such as `x3`.

This page is generated from the words' declarations by `annlang words --markdown --from annlang`."""


@dataclass(frozen=True)
class Description:
    entry: Entry

    @property
    def word(self) -> str:
        return self.entry.declaration.word

    @property
    def title(self) -> str:
        """The word as a statement has it, such as "encode 3bit"."""
        return f"{KINDS[self.entry.declaration.kind][1]} {self.word}".lstrip()

    @property
    def options(self) -> list[Option]:
        """A file comes first, because `data` reads any other first item as a dataset's name."""
        declaration: type = self.entry.declaration
        return sorted(options_of(declaration), key=lambda option: Path not in option.types)

    @property
    def usage(self) -> str:
        declaration = self.entry.declaration
        ending = " [as NAME]" if declaration.kind == "selector" else ""
        ending += " [the backend's options]" if declaration is RoundRobin else ""
        return getattr(declaration, "form", None) or usage(self.title, self.options) + ending

    @property
    def paragraphs(self) -> list[str]:
        return paragraphs_of(self.entry.declaration)

    @property
    def summary(self) -> str:
        return "".join(self.paragraphs[:1])

    @property
    def source(self) -> str:
        entry = self.entry
        if entry.built_in:
            return "From annlang's core." if entry.plugin == "core" else f"From the built-in plugin `{entry.plugin}`."
        return f"From the plugin {entry.origin}."

    def markdown(self) -> str:
        options = "\n".join(f"- `{option.usage}`: {explain(option)}" for option in self.options)
        return "\n\n".join(filter(None, [f"```text\n{self.usage}\n```", *self.paragraphs, options, self.source]))


def paragraphs_of(declaration: type) -> list[str]:
    """The docstring, with each paragraph on one line."""
    text = declaration.__doc__ or ""
    if text.startswith(f"{declaration.__name__}("):  # what @dataclass writes where there is no docstring
        return []
    return [" ".join(part.split()) for part in re.split(r"\n\s*\n", inspect.cleandoc(text)) if part]


def explain(option: Option) -> str:
    """An option's help, limits and default."""
    limits = " and ".join(f"{BOUNDS[bound][1]} {limit:,.16g}" for bound, limit in option.bounds.items())
    sentences = [option.help, f"{limits.capitalize()}." if limits else ""]
    if not option.required and option.default not in (None, ()):
        sentences.append(f"Default: `{'x' if Repeats in option.types else ''}{spell(option.default)}`.")
    return " ".join(filter(None, sentences)) or f"It takes {option.expects}."


def by_kind(entries: Iterable[Entry]) -> Iterator[tuple[str, list[Description]]]:
    """Each heading that has words, with those words."""
    described = [Description(entry) for entry in entries]
    for kind, (heading, _) in KINDS.items():
        if members := [one for one in described if one.entry.declaration.kind == kind]:
            yield heading, members


def reference(entries: Iterable[Entry]) -> str:
    """A Markdown page."""
    groups = list(by_kind(entries))
    index = "\n".join(
        f"- {heading}: " + ", ".join(f"[`{one.word}`](#{one.title.lower().replace(' ', '-')})" for one in members)
        for heading, members in groups
    )
    parts = [_PREFACE, index]
    for heading, members in groups:
        parts += [f"## {heading}", *(f"### {one.title}\n\n{one.markdown()}" for one in members)]
    return "\n\n".join(parts) + "\n"
