"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from itertools import chain

from annlang.plugin import DataFile, Mistake, Reader, ReadOptions, Row, Table, check_size

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}]+")
_WEIGHT = re.compile(r",\s*\{[\d.]+\}$")
_NUMERIC = ("numeric", "real", "integer")


class Arff(Reader):
    name = "an ARFF file"

    def recognises(self, file: DataFile) -> bool:
        return bool(re.match(r"(?:%.*+\s*+)*+@(relation|attribute)\b", file.opening, re.IGNORECASE))

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        lines = ((number, text) for number, line in file.lines() if (text := line.strip()) and text[0] != "%")
        names, kinds = [], []
        for number, line in lines:
            if line.lower().startswith("@data"):
                break
            if line.lower().startswith("@attribute"):
                attribute = _ATTRIBUTE.fullmatch(line)
                if not attribute or attribute[2].lower().startswith("relational"):
                    message = f"{file.path}, line {number}: this attribute cannot be read."
                    raise Mistake(message, "Give it a name and a numeric, nominal, string or date type.")
                names.append(_unquoted(attribute[1]))
                kinds.append(attribute[2])
        else:
            raise Mistake(f"{file.path} is cut short: it has no line `@data`.", "Download or copy it again.")
        texts = [name for name, kind in zip(names, kinds, strict=True) if not kind.lower().startswith(_NUMERIC)]
        # What a sparse row leaves out is zero, which for a nominal attribute means its first value.
        zeros = [(_tokens(kind) or [""])[0] if kind.startswith("{") else "0" for kind in kinds]
        rows = chain([(0, names)], _instances(file, lines, zeros))
        label = names[-1] if kinds and kinds[-1].startswith("{") and "class" not in map(str.lower, names) else None
        return Table(rows, ",", rows="samples", text_columns=texts, label_column=label)


def _instances(file: DataFile, lines: Iterator[tuple[int, str]], zeros: list[str]) -> Iterator[Row]:
    for count, (number, weighted) in enumerate(lines, 1):
        check_size(str(file.path), count, len(zeros))
        line = _WEIGHT.sub("", weighted) if weighted.endswith("}") else weighted
        if line.startswith("{"):
            tokens, cells = _tokens(line), zeros.copy()
            try:
                for place, value in zip(tokens[::2], tokens[1::2], strict=True):
                    cells[int(place)] = value
            except (ValueError, IndexError) as error:
                message = f"{file.path}, line {number}: this sparse row does not fit the attributes."
                raise Mistake(message, "Each entry is an attribute's number, from 0, and a value.") from error
            yield number, cells
        else:
            is_plain = line.count(",") == len(zeros) - 1 and not any(mark in line for mark in "'\"%")
            yield number, line if is_plain else _tokens(line)


def _tokens(line: str) -> list[str]:
    return [_unquoted(token) for token in _TOKEN.findall(line) if token[0] != "%"]


def _unquoted(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] in "'\"" else token
