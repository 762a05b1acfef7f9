"""A report's short form: its answers, the tables that fit a terminal, and its notes."""

import io
from collections.abc import Iterable

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from annlang.blocks import Answer, Block, Heading, Note, Paragraph, Table
from annlang.output.console import Terminal, console, plain

_LONGEST_CELL, _FEW_ANSWERS = 64, 4


def show(blocks: Iterable[Block], on: Terminal) -> None:
    answers, notes, is_parted = [], [], False
    for block in blocks:
        match block:
            case Answer():
                on.print()
                on.say(Text.assemble(plain(f"{block.question} "), plain(block.short, _style(block.warns, "bold"))))
                on.say(plain(block.text))
                answers.append(block)
                is_parted = False
            case Table(terminal_rows=rows) if rows and block.length:
                on.print()
                on.print(_table(block))
                is_parted = False
                if rows < block.length:
                    on.say(plain(f"These are the first {rows:,} of {block.length:,}.", "dim"))
            case Paragraph(in_terminal=True):
                if is_parted:
                    on.print()
                on.say(plain(block.text))
                is_parted = False
            case Heading():
                is_parted = True
            case Note():
                notes.append(block.text)
    if notes:
        on.print()
    for note in dict.fromkeys(notes):
        on.say(Text.assemble(("Note: ", "bold"), plain(note)))
    if len(answers) > _FEW_ANSWERS:  # the first have scrolled out of sight
        summary = RichTable("In short", "", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for answer in answers:
            summary.add_row(plain(answer.question), plain(answer.short, _style(answer.warns, "bold")))
        on.print("", summary)


def recorded(blocks: Iterable[Block]) -> Terminal:
    """A console from which the same can be exported as text or HTML."""
    recorder = console(file=io.StringIO(), record=True, width=110, force_jupyter=False)
    show(blocks, recorder)
    return recorder


def _table(table: Table) -> RichTable:
    made = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    columns = {
        name: cells[: table.terminal_rows] for name, cells in table.columns.items() if name not in table.page_only
    }
    for heading in columns:
        made.add_column(plain(heading), justify="right" if heading in table.numeric else "left", overflow="fold")
    for row in zip(*columns.values(), strict=True):
        texts = [plain(cell.text, _style(cell.warns)) for cell in row]
        for text, cell in zip(texts, row, strict=True):
            if not cell.unbroken:
                text.truncate(_LONGEST_CELL, overflow="ellipsis")
        made.add_row(*texts)
    return made


def _style(warns: bool, otherwise: str = "") -> str:
    return "bold red" if warns else otherwise
