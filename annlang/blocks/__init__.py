"""What a report is made of. Targets and results write blocks; the terminal, the page and methods.txt render them."""

from annlang.blocks.parts import (
    Answer,
    Block,
    Cell,
    Code,
    Facts,
    Heading,
    Method,
    Note,
    Paragraph,
    Picture,
    Report,
    Row,
    Table,
    identifier,
    methods_text,
    number,
)

__all__ = [
    "Answer",
    "Block",
    "Cell",
    "Code",
    "Facts",
    "Heading",
    "Method",
    "Note",
    "Paragraph",
    "Picture",
    "Report",
    "Row",
    "Table",
    "identifier",
    "methods_text",
    "number",
]
