"""Read some columns of a CSV file, a block of rows at a time, so that its size does not matter."""

import csv
import itertools
import math
import re
import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import TextIO

import numpy as np

from polestep.lab.identify.columns import Column, places_of
from polestep.numerics.arrays import Array
from polestep.settings.errors import UserError

BLOCK_ROWS = 20_000
_DELIMITERS = ",;\t| "
_HEADER_WITHIN = 1000  # lines, since a title and comments may come first
_LONGEST_LINE = 100_000  # characters
_COMMENT = re.compile(r"%|//|#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's #DIV/0! is none
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
# Only the time of day is read. So the date may be in any order, and midnight is a gap in the log.
_CLOCK = re.compile(
    r"(?:\S+[ T_]+){0,3}?(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>\d\d(?:[.,]\d+)?)"
    r" ?(?:[A-Za-z]{1,4}|[-+]\d\d:?\d\d)?"
)


class CsvFile:
    """Finds the header when it is made. The first column is the time. Raises UserError."""

    def __init__(self, name: str, file: TextIO, columns: Sequence[Column]) -> None:
        self._name = name
        self._columns = columns
        lines = self._lines_of(file)
        head = list(itertools.islice(lines, _HEADER_WITHIN))
        if not any(line.strip() for line in head):
            raise UserError(f"{name} is empty.")
        index, self._delimiter = self._find_header(head)
        self._headings = self._cells(head[index].lstrip("#%/ "), self._delimiter)
        where = f"{name}:{index + 1}"
        self._places = places_of(columns, self._headings, where)

        units = [c.split(self._headings[k])[1] for c, k in zip(columns, self._places, strict=True)]
        below = self._wanted(self._cells("".join(head[index + 1 : index + 2]), self._delimiter))
        if any(column.knows(cell) for column, cell in zip(columns, below, strict=True)):
            units = [unit or cell for unit, cell in zip(units, below, strict=True)]
            index += 1
        self.scales = [c.scale_for(unit, where) for c, unit in zip(columns, units, strict=True)]
        self.lines_of_text = 0  # among the rows, which were skipped
        self._lines_before = index + 1
        self._lines = itertools.chain(head[index + 1 :], lines)

    def blocks(self) -> Iterator[Array]:
        """Yield the rows as arrays of (row, column), with NaN in each empty cell."""
        lines = ("" if _COMMENT.match(line) else line for line in self._lines)
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
        pick, width = itemgetter(*self._places), len(self._headings)
        numbers, block_size = array("d"), BLOCK_ROWS * len(self._places)
        try:
            for cells in reader:
                if len(cells) > width and "".join(cells[width:]).strip():
                    raise ValueError(
                        "has more cells than the header; is a comma both decimal and separator?"
                    )
                try:
                    numbers.fromlist(list(map(float, pick(cells))))
                except (ValueError, IndexError):
                    numbers.fromlist(self._unusual_row(cells))
                if len(numbers) == block_size:
                    yield np.reshape(numbers, (-1, len(self._places)))
                    numbers = array("d")
        except UserError:
            raise
        except (ValueError, csv.Error) as problem:
            line = self._lines_before + reader.line_num
            raise UserError(f"{self._name}:{line}: this row {problem}") from None
        yield np.reshape(numbers, (-1, len(self._places)))

    def _lines_of(self, file: TextIO) -> Iterator[str]:
        while line := file.readline(_LONGEST_LINE):
            if len(line) == _LONGEST_LINE:
                raise UserError(
                    f"{self._name} has a line of over {_LONGEST_LINE:,} characters. "
                    "Give a table with a row for each sample."
                )
            yield line

    def _find_header(self, lines: Sequence[str]) -> tuple[int, str]:
        """Return the line and the delimiter that give the most of our columns."""
        best, best_rank = (0, ","), (-1, False, 0)
        for index, line in enumerate(lines):
            if not re.search(r"[^\W\d_eE]", line):  # it has no letter but an exponent's
                continue
            for delimiter in _DELIMITERS:
                if delimiter not in line:
                    continue
                cells = self._cells(line[:10_000], delimiter)
                found = sum(bool(column.places_in(cells)) for column in self._columns)
                rank = (found, not _COMMENT.match(line), len(cells) * (delimiter != " "))
                if rank > best_rank:
                    best, best_rank = (index, delimiter), rank
            if best_rank[:2] == (len(self._columns), True):
                break
        return best

    def _cells(self, line: str, delimiter: str) -> list[str]:
        line = line.replace("\0", "").rstrip("\r\n")
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])

    def _wanted(self, cells: Sequence[str]) -> list[str]:
        return [cells[place].strip() if place < len(cells) else "" for place in self._places]

    def _unusual_row(self, cells: Sequence[str]) -> list[float]:
        """Return the numbers of a row that is more than plain numbers, or none to skip it."""
        time, *others = wanted = self._wanted(cells)
        if not any(wanted) or wanted == self._wanted(self._headings):
            return []
        is_alone = not "".join(cells[1:]).strip()
        if is_alone and not cells[0].lstrip(" -+.")[:1].isdigit():
            self.lines_of_text += 1
            return []
        clock = _CLOCK.fullmatch(time) if ":" in time else None
        plain = "".join(others if clock else wanted)
        if "," in plain and "." in plain:
            raise ValueError("has both points and commas in its numbers. Write no thousands marks")
        if not clock:
            return [_number(cell) for cell in wanted]
        self.scales[0] = 1.0
        minutes = 60 * int(clock["hours"] or 0) + int(clock["minutes"])
        return [60 * minutes + _number(clock["seconds"]), *map(_number, others)]


def _number(cell: str) -> float:
    """Take a decimal point or a decimal comma."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace(",", ".")
    try:
        return math.nan if text.lower() in _MISSING else float(text)
    except ValueError:
        raise ValueError(
            f"has {cell[:30]!r}. Write plain numbers, with no units or grouping"
        ) from None
