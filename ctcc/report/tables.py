"""Rows of cells as aligned text, for a terminal or as Markdown."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

_WIDTH = 10_000  # no cell wraps, and the text is the same in any terminal


def text_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], words: int = 1, markdown: bool = False
) -> str:
    """The first `words` columns are flush left, and the rest are figures."""
    table = Table(box=box.MARKDOWN if markdown else None, pad_edge=markdown)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index < words else "right")
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(width=_WIDTH, markup=False, emoji=False)
    lines = ("".join(each.text for each in line).rstrip() for line in console.render_lines(table, pad=False))
    return "\n".join(filter(None, lines))
