"""GenePattern's formats: GCT 1.2 and 1.3 and RES for values, CLS for classes."""

import re
from itertools import chain, islice

from annlang.plugin import DataFile, Layout, Mistake, Reader, ReadOptions, Table, counted


class Gct(Reader):
    name = "a GCT file"

    def recognises(self, file: DataFile) -> bool:
        return bool(re.match(r'"?#1\.[23]"?[\s,;]', file.opening))

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        lines = (row for row in file.lines() if row[1].strip())
        top = list(islice(lines, 3))
        sizes = [int(size) for size in re.findall(r"\d{1,10}", top[1][1])] if len(top) == 3 else []
        if len(sizes) not in (2, 4):
            raise Mistake(
                f"{file.path} starts like a GCT file, but its sizes and header do not follow.",
                "Line 2 must give the numbers of genes and of samples.",
            )
        genes, samples, gene_notes, sample_notes = sizes if len(sizes) == 4 else [*sizes, 1, 0]
        header = top[2][1]
        separator = max("\t,;", key=header.count) if "\t" not in header else "\t"  # as a spreadsheet saved it
        found = header.rstrip(separator + " ").count(separator) - gene_notes
        if found != samples:
            raise Mistake(
                f"{file.path} declares {counted(samples, 'sample')} on line 2, but its header names {max(found, 0):,}.",
                "Correct line 2 or the header.",
            )
        remarks, present = [], sum(bool(line.strip()) for _, line in file.lines()) - 3 - genes if sample_notes else 0
        if 0 <= present < sample_notes:  # a cut-down file may have kept the old number
            top += islice(lines, present + 1)
            ends_in_number = [bool(re.search(rf"{separator}-?[\d.]+\s*$", line)) for _, line in top[3:]]
            if ends_in_number[-1] and not any(ends_in_number[:-1]):
                remarks = [f"{file.path} declares {sample_notes} rows of sample annotations, but has {present}."]
                sample_notes = present
        layout = Layout(0, range(1 + gene_notes, 1 + gene_notes + samples), sample_notes, genes)
        return Table(chain(top[2:], lines), separator, layout=layout, null=("-666", "-666.0"), remarks=remarks)


class Res(Reader):
    name = "a RES file"

    def recognises(self, file: DataFile) -> bool:
        return bool(re.match(r"description\taccession\t.*\n.*\n\d+\s*\n", file.opening, re.IGNORECASE))

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        lines = file.lines()
        (_, header), _, (_, genes) = islice(lines, 3)
        names = header.rstrip().split("\t")
        names = names[:2] + [name for name in names[2:] if name]
        # Each value is followed by its present or absent call.
        rows = ((number, (cells := line.split("\t"))[:2] + cells[2::2][: len(names) - 2]) for number, line in lines)
        layout = Layout(1, range(2, len(names)), genes=int(genes))
        return Table(chain([(1, names)], rows), layout=layout, remarks=["The present and absent calls are not used."])


class Cls(Reader):
    name = "a CLS file"

    def recognises(self, file: DataFile) -> bool:
        return bool(re.match(r"\d+[ \t]+\d+[ \t]+1\s*[\r\n]\s*#|#numeric\s*#", file.opening))

    def read(self, file: DataFile, options: ReadOptions) -> Table:
        first, second, *rest = (line.strip() for _, line in file.lines() if line.strip())
        if first == "#numeric":
            raise Mistake(f"{file.path} holds continuous profiles, not classes.", "Give a categorical CLS file.")
        samples, classes = map(int, first.split()[:2])
        names = second.lstrip("#").split()
        gap = "\t" if len(names) > classes and "\t" in second.lstrip("#").strip() else None  # names with spaces
        names = second.lstrip("#").strip().split(gap)
        spellings = {name.casefold(): name for name in names}
        codes = [code for line in rest for code in line.split(gap if gap and gap in line else None)]
        codes = [code if code in names else spellings.get(code.casefold(), code) for code in codes]
        used = list(dict.fromkeys(codes))
        if len(codes) != samples:
            message = f"{file.path} declares {counted(samples, 'sample')}, but has {counted(len(codes), 'label')}."
            raise Mistake(message, "Correct the first or the third line.")
        if len(used) > len(names):
            message = f"{file.path} uses {len(used)} different labels, but names {counted(len(names), 'class')}."
            raise Mistake(message, "Name each class on the second line.")
        if len(names) > classes and not set(used) <= set(names):
            message = f"{file.path} declares {counted(classes, 'class')}, but its second line has {len(names)} names."
            raise Mistake(message, "Write each name as one word, or correct the first line.")
        meaning = _meaning(used, names)
        remarks = []
        if meaning != dict(zip(used, names, strict=False)) and not set(used) <= set(names):
            pairs = ", ".join(f"{code} is {name}" for code, name in sorted(meaning.items()) if code in used)
            remarks = [f"In {file.path.name}, {pairs}, as GenePattern has it; GSEA would go by first appearance."]
        rows = [(2, ["class"]), *((3, [meaning[code]]) for code in codes)]
        return Table(rows, rows="samples", text_columns=["class"], by_position=True, remarks=remarks)


def _meaning(used: list[str], names: list[str]) -> dict[str, str]:
    """A label is a class's name or its number; any other labels stand for the classes in order of appearance."""
    numbers = [str(number) for number in range(len(names) + 1)]
    codes = next(codes for codes in (names, numbers[:-1], numbers[1:], used) if set(used) <= set(codes))
    return {code: name for code, name in zip(codes, names, strict=False) if code in used}
