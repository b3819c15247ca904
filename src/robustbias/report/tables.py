"""From a file to features and labels. Nothing is dropped or retyped without a note."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from robustbias import _checks
from robustbias._errors import InputError
from robustbias.report import headers, screening, sheets
from robustbias.report.cells import MARKS, count, key, listing, quote, texts, tidy
from robustbias.report.columns import read_columns
from robustbias.report.files import open_sheet
from robustbias.report.labels import class_of, read_labels
from robustbias.report.sheets import Row, Sheet, check_limit


class Table(NamedTuple):
    """What `read_table` found in a file.

    Attributes:
        features: A frame of numeric and categorical columns, with NaN where a value is missing.
        labels: The class of each row, as text. There are two classes.
        notes: A sentence on each thing that was skipped or merged, or will be filled or encoded.
    """

    features: pd.DataFrame
    labels: pd.Series
    notes: list[str]


def read_table(
    file: str | Path,
    *,
    label: str | int,
    ignore: Sequence[str] = (),
    classes: Sequence[str] | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: Sequence | None = None,
) -> Table:
    r"""Read a table as R, NumPy, pandas or a spreadsheet wrote it.

    Numbers, and text with few values, are features. Dates, other text and identifiers are left
    out, and so are rows with no label. Gaps stay, for `preparer` to fill inside each fold.

    Args:
        file: Delimited text, which may be compressed, or a workbook (xlsx, xlsb, xls or ods).
        label: The column that holds the classes, by name or else by position from 1.
        ignore: Columns to leave out, in the same way.
        classes: The two classes to keep, if there are more.
        header: Whether a row names the columns. By default one must, and not look like data.
        decimal: "." or ",", if the file leaves the decimal mark unclear.
        encoding: A Python codec, if the text is not UTF-8, UTF-16 or Windows-1252.
        sheet: A workbook's sheet; by default the one that has the label.
        missing: Further numbers or words that stand for a gap, such as `[-9999]`.

    Returns:
        A `Table`.

    Raises:
        ValueError: Names the row and column at fault, and the option that would settle it.

    >>> import pathlib, tempfile
    >>> from robustbias.report import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "fruit.csv")
    ...     _ = file.write_text("Kind;mass\nfig;0,5\nFig;NA\npear;1,7\npear;2\n")
    ...     table = read_table(file, label="kind")
    >>> table.features["mass"].tolist(), table.labels.tolist()
    ([0.5, nan, 1.7, 2.0], ['fig', 'fig', 'pear', 'pear'])
    """
    if decimal is not None:
        _checks.choice(decimal, "--decimal", MARKS)
    if label is None or not key(str(label)):
        raise InputError("--label must be the name or position of a column")
    label = str(label)
    source = open_sheet(Path(file), label, encoding, sheet)
    notes = source.notes
    sample = list(islice(source.rows, sheets.SAMPLE))
    names, data = headers.find_header(sample, source, label, header)
    body = _within_limits(chain(data, source.rows))
    every = names + [""] * (max(len(row.cells) for row in body) - len(names))
    target, *twins = headers.find_columns(every, label, "--label")
    if twins:
        raise InputError(f"columns {target + 1} and {twins[0] + 1} are both called {label!r}")
    ignored = _ignored(every, ignore, notes)
    if target in ignored:
        raise InputError("--ignore names the label column; leave it out of that list")
    if source.delimiter:  # in a workbook no cell can be in the wrong column
        _check_widths(body, len(names), ignored, source)
    columns = _feature_columns(every, ignored | {target}, body, notes)

    width = max([target, *columns]) + 1
    check_limit(len(body) * width, sheets.MAX_CELLS, "cells")
    padded = [(row.cells + [""] * width)[:width] for row in body]
    grid = pd.DataFrame(padded, [row.number for row in body], dtype=object)
    codes = set(map(class_of, texts(missing)))
    written = grid[target].map(tidy).rename(every[target] or f"column {target + 1}")
    labels = read_labels(written, set(map(class_of, texts(classes))), codes, notes)

    cells = grid.loc[labels.index, list(columns)].rename(columns=columns)
    if codes:
        meanings = cells.map(class_of)
        cells = cells.mask(meanings.isin(codes), "")
        codes -= set(meanings.values.flat)
    features = read_columns(cells, source.delimiter, decimal, notes)
    if codes:  # one that is in no cell may be a slip for one that is
        screening.refuse_gap_codes(features)
    return Table(features, labels.reset_index(drop=True), notes + _preparation(features, labels))


def _within_limits(rows: Iterable[Row]) -> list[Row]:
    body = []
    cells = 0
    for row in rows:
        body.append(row)
        cells += len(row.cells)
        check_limit(len(body), sheets.MAX_ROWS, "rows")
        check_limit(len(row.cells), sheets.MAX_COLUMNS, "columns")
        check_limit(cells, sheets.MAX_CELLS, "cells")
    if not body:
        raise InputError("the table has a header but no rows")
    return body


def _ignored(names: list[str], ignore: Sequence[str], notes: list[str]) -> set[int]:
    found = set()
    for entry in texts(ignore):
        for name in [entry] if headers.matches(names, entry) else entry.split(","):
            found.update(headers.find_columns(names, name, "--ignore"))
    if asked := listing(names[j] or f"column {j + 1}" for j in sorted(found)):
        notes.append(f"Left out {asked}, as asked.")
    return found


def _check_widths(body: list[Row], width: int, ignored: set[int], source: Sheet) -> None:
    """A value beyond the last column may be half of a split cell."""
    for row in body:
        for j, cell in enumerate(row.cells[width:], width):
            if j not in ignored and tidy(cell):
                raise InputError(
                    f"row {row.number} has {quote(cell)} in column {j + 1}, which has no name; "
                    "name it in a header, leave it out with --ignore, or quote a cell that a "
                    "delimiter has split"
                )
    if short := [row.number for row in body if row.written < width]:
        if source.delimiter == " ":
            raise InputError(f"row {short[0]} lacks a cell, and spaces hide which; write NA for it")
        rows = count(len(short), "row")
        source.notes.append(f"The last cells are absent from {rows}, first row {short[0]}.")


def _feature_columns(
    names: list[str], taken: set[int], body: list[Row], notes: list[str]
) -> dict[int, str]:
    """The name of each feature, by its position."""
    rest = {j: name for j, name in enumerate(names) if j not in taken}
    uses = Counter(rest.values())
    features, lost = {}, []
    for j, name in rest.items():
        if name:
            features[j] = name if uses[name] == 1 else f"{name} (column {j + 1})"
        elif any(row.cells[j] != "" for row in body if j < len(row.cells)):
            lost.append(f"column {j + 1}")
    if lost:
        notes.append(f"Left out {listing(lost)}, with no name, such as a saved index.")
    return features


def _preparation(features: pd.DataFrame, labels: pd.Series) -> list[str]:
    """Notes on what a study will do to these features."""
    notes = []
    used = features.drop(columns=screening.label_copies(features, labels))
    if text := listing(used.select_dtypes("category"), 40):
        notes.append(
            f"Encoded {text} as columns of 0 and 1, inside each fold. The attacker moves these "
            "numbers too."
        )
    gaps = used.isna().sum()
    if gaps.any():
        notes.append(
            f"Filled {count(gaps.sum(), 'missing value')} in {listing(gaps.index[gaps > 0])} with "
            "the training fold's median, or its commonest text."
        )
    return notes
