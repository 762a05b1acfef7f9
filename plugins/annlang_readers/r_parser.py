"""The parser of `rdata`, held to the limits on size, and taught the few types that lie beside data in R files."""

import struct
from typing import Any

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectType
from rdata.parser._parser import BYTECODE_SPECIAL_SET, parse_r_object_info
from rdata.parser._xdr import ParserXDR

from annlang.plugin import DataFile, Mistake, check_size

MOST_TEXTS = 10_000_000  # and other single objects, each of which takes some hundred bytes of memory
_INTEGER = struct.Struct(">i")
_IN_BYTECODE = frozenset(kind.value for kind in BYTECODE_SPECIAL_SET)
_PACKAGE, _BASE_NAMESPACE, _UNBOUND = 248, 250, 252
_NO_ENCODING = (None, "", "unknown", "ANSI_X3.4-1968", "ASCII", "US-ASCII", "646")


def parse(file: DataFile) -> tuple[RObject, str]:
    """The file's one object, which for an .rda is a list of those that were saved; and the encoding of that R."""
    parser = _Parser(memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
    with file.binary() as stream:
        stream.seek(len(b"RDX3\nX\n" if file.head.startswith(b"RDX") else b"X\n"))
        parser.file, parser.place = stream, str(file.path)  # type: ignore[assignment]
        parsed = parser.parse_all()
    # In the plain C locale, R keeps whatever bytes it was given.
    return parsed.object, "utf-8" if parsed.extra.encoding in _NO_ENCODING else str(parsed.extra.encoding)


class _Parser(ParserXDR):
    place = ""
    objects = values = 0

    def parse_int(self) -> int:
        return int(_INTEGER.unpack(self.file.read(4))[0])

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: Any = None
    ) -> RObject:
        references = [] if reference_list is None else reference_list
        if info_int in _IN_BYTECODE:
            return super().parse_R_object(references, bytecode_rep_list, info_int)
        flags = self.parse_int()
        if flags & 255 not in (RObjectType.RAW.value, _PACKAGE, _BASE_NAMESPACE, _UNBOUND):
            self.file.seek(-4, 1)
            return super().parse_R_object(references, bytecode_rep_list)
        nothing = RObject(parse_r_object_info(RObjectType.NILVALUE.value), None, None)
        if flags & 255 == _PACKAGE:
            self.parse_int()
            self._parse_vector_value(references)
            references.append(nothing)
        elif flags & 255 == RObjectType.RAW.value:
            self.file.seek(max(0, self.parse_int()), 1)
            if parse_r_object_info(flags).attributes:
                self.parse_R_object(references)
        return nothing

    def _parse_array_values(self, dtype: Any, length: int) -> Any:
        self._count_values(length)
        return super()._parse_array_values(dtype, length)

    def _parse_vector_value(self, reference_list: Any, bytecode_rep_list: Any = None) -> list[RObject]:
        self.objects += max(0, length := self.parse_int())
        if self.objects > MOST_TEXTS:
            hint = "Save only the matrix and its tables."
            raise Mistake(f"{self.place} holds more than {MOST_TEXTS:,} texts, which is the limit.", hint)
        return [self.parse_R_object(reference_list, bytecode_rep_list) for _ in range(length)]

    def expand_altrep_to_object(self, info: RObject, state: RObject) -> Any:
        if state.info.type is RObjectType.REAL:  # 1:n is saved as its length and its start
            self._count_values(int(state.value[0]))
        kind, values = super().expand_altrep_to_object(info, state)
        if state.info.type is RObjectType.REAL and len(values) < state.value[0]:  # rdata cuts n:1 short
            length, start, step = state.value
            values = start + step * np.arange(length)
        return kind, values

    def _count_values(self, length: int) -> None:
        self.values += max(0, length)
        check_size(self.place, self.values, 1)
