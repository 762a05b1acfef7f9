"""R's serialised objects as plain values. Nothing in them is run."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from annlang.plugin import check_size


class RValue:
    """An object that `rdata` has parsed. Only the parts that are asked for are converted."""

    def __init__(self, parsed: Any, encoding: str) -> None:
        self._encoding = encoding  # of the texts that are marked with none
        self._parsed = parsed.referenced_object or parsed
        self.type: str = self._parsed.info.type.name

    @cached_property
    def attributes(self) -> dict[str, "RValue"]:
        """They include the slots of an S4 object."""
        found = self._pairs(self._parsed.attributes)
        return {name: value for name, value in found if value.type not in ("NILVALUE", "SYM")}

    @cached_property
    def members(self) -> dict[str, "RValue"]:
        return dict(self.parts)

    @cached_property
    def parts(self) -> list[tuple[str, "RValue"]]:
        """Of a list, a data frame or an environment, and of the S4 classes that wrap those. Names may repeat."""
        for slot in ("listData", ".xData", "data"):
            if self.type == "S4" and slot in self.attributes:
                return self.attributes[slot].parts
        content = self._parsed.value
        if self.type == "ENV":
            buckets = content.hash_table.value if isinstance(content.hash_table.value, list) else []
            return sorted(pair for bucket in (content.frame, *buckets) for pair in self._pairs(bucket))
        if self.type == "VEC":
            names = self.attribute_texts("names") or [""] * len(content)
            return [(names[place] or str(place + 1), RValue(x, self._encoding)) for place, x in enumerate(content)]
        return list(self._pairs(self._parsed))

    @property
    def classes(self) -> tuple[str, ...]:
        return self.attribute_texts("class")

    @property
    def is_numeric(self) -> bool:
        return self.type in ("REAL", "INT") and not {"factor", "Date", "POSIXct"}.intersection(self.classes)

    @property
    def is_vector(self) -> bool:
        return self.type in ("REAL", "INT", "LGL", "STR") or "Rle" in self.classes

    def numbers(self) -> np.ndarray:
        if "integer64" in self.classes:  # bit64 keeps whole numbers in the bytes of doubles
            whole = np.ma.getdata(self._parsed.value).astype(float).view(np.int64)
            return np.where(whole == np.iinfo(np.int64).min, np.nan, whole)
        return np.ma.filled(self._parsed.value.astype(float, copy=False), np.nan)

    def texts(self) -> tuple[str, ...]:
        """As R would print them, with "" for NA."""
        if "Rle" in self.classes:
            lengths = self.attributes["lengths"].numbers().astype(int)
            check_size("A column of the R object", int(lengths.sum()), 1)
            return tuple(np.repeat(np.array(self.attributes["values"].texts(), object), lengths))
        if self.type == "STR":
            return tuple(map(self._text, self._parsed.value))
        if not self.is_vector:
            return ()
        numbers = self.numbers().tolist()
        if self.type == "LGL" or "factor" in self.classes:
            levels = ("FALSE", "TRUE") if self.type == "LGL" else ("", *self.attribute_texts("levels"))
            return tuple("" if np.isnan(number) else levels[int(number)] for number in numbers)
        if {"Date", "POSIXct"}.intersection(self.classes):
            unit: Any = "D" if "Date" in self.classes else "s"
            return tuple(str(np.datetime64(int(number), unit)) if np.isfinite(number) else "" for number in numbers)
        return tuple("" if np.isnan(number) else f"{number:.15g}" for number in numbers)

    def attribute_texts(self, name: str) -> tuple[str, ...]:
        return self.attributes[name].texts() if name in self.attributes else ()

    def _pairs(self, pairlist: Any) -> Iterator[tuple[str, "RValue"]]:
        while pairlist is not None and pairlist.info.type.name == "LIST":
            if pairlist.tag is not None:
                name = self._text((pairlist.tag.referenced_object or pairlist.tag).value)
                yield name, RValue(pairlist.value[0], self._encoding)
            pairlist = pairlist.value[1]

    def _text(self, character: Any) -> str:
        marks = character.info.gp
        encoding = "utf-8" if marks & 8 else "cp1252" if marks & 4 else self._encoding
        return (character.value or b"").decode(encoding, "replace").strip()
