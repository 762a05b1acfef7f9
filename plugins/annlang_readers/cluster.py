"""PCL and CDT, the formats of Eisen's Cluster and TreeView."""

import re
from itertools import chain, islice

from annlang.plugin import DataFile, Layout, Reader, ReadOptions, Table

_GENE_COLUMNS = {"NAME", "GWEIGHT", "GORDER"}
_SAMPLE_ROWS = {"AID", "EWEIGHT", "EORDER"}


class Cluster(Reader):
    name = "a PCL or CDT file"

    def recognises(self, file: DataFile) -> bool:
        return bool(re.match(r'.*\t"?GWEIGHT"?\t|.*\n"?(AID|EWEIGHT|EORDER)"?\t', file.opening))

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        lines = (row for row in file.lines() if row[1].strip())
        top = list(islice(lines, 50))
        header = [name.strip('" ').upper() for name in top[0][1].rstrip().split("\t")]
        row_names = [line.partition("\t")[0].strip('" ').upper() for _, line in top]
        id_column = 1 if header[0] == "GID" else 0  # a GID is a node of the gene tree
        # Whatever stands before GWEIGHT or above EWEIGHT is an annotation too.
        last_note = max((place for place, name in enumerate(header) if name in _GENE_COLUMNS), default=id_column)
        note_rows = max((place for place, name in enumerate(row_names) if name in _SAMPLE_ROWS), default=0)
        # Spreadsheets drop the tabs after a row's last value.
        rows = ((number, line + "\t" * (len(header) - 1 - line.count("\t"))) for number, line in chain(top, lines))
        layout = Layout(id_column, range(last_note + 1, len(header)), note_rows)
        return Table(rows, layout=layout, reordered="AID" in row_names)
