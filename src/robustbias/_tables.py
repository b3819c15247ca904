"""A frame as text, in Markdown or in LaTeX, with the book's number format."""

import math
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

_SPACE_IN_INTERVAL = re.compile(r"(?<=\d,) (?=−?[\d.]+\])")
_LATEX = {
    "−": "$-$",
    "∞": r"$\infty$",
    "ℓ": r"$\ell$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "ε": r"$\varepsilon$",
    "λ": r"$\lambda$",
    "\\": r"$\backslash$",
    "~": r"$\sim$",
    "^": r"\^{}",
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower()}$"
        for letter in "αβγδζηθκμνξπρστφχψω"
    },
}


def markdown_table(rows: pd.DataFrame, *, digits: int = 1) -> str:
    r"""A frame in Markdown. A narrow screen cannot split an interval over two lines.

    >>> markdown_table(pd.DataFrame({"lead": ["0.5 [−1.0, 2.0]"], "mean": [-3.14]}))
    '| lead | mean |\n| :-- | --: |\n| 0.5 [−1.0,\xa02.0] | −3.1 |'
    """

    def text(value: Any) -> str:
        unbroken = _SPACE_IN_INTERVAL.sub("\N{NO-BREAK SPACE}", _text(value, digits))
        return unbroken.replace("|", r"\|")

    rule = ["--:" if pd.api.types.is_numeric_dtype(kind) else ":--" for kind in rows.dtypes]
    lines = [rows.columns, rule, *rows.itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(text, line)) + " |" for line in lines)


def latex_table(rows: pd.DataFrame, *, digits: int = 1) -> str:
    r"""A frame as a LaTeX `tabular` that pdfLaTeX compiles with no package.

    Args:
        rows: Its columns are shown, and its index is not. Text is escaped, so it stays text.
        digits: The decimals of each float.

    Returns:
        The text of the table, to write to a file and `\input`.

    >>> import pandas as pd
    >>> from robustbias.publish import latex_table
    >>> print(latex_table(pd.DataFrame({"ε": ["5% [−1, 2]"], "a_b": [-3.14]})))
    \begin{tabular}{lr}
    \hline
    {$\varepsilon$} & {a\_b} \\
    \hline
    {5\% [$-$1, 2]} & {$-$3.1} \\
    \hline
    \end{tabular}
    """
    # The braces keep a leading [ or * from being read as an option of the line break before it.
    head, *body = (
        " & ".join("{" + _latex(_text(value, digits)) + "}" for value in line) + r" \\"
        for line in [rows.columns, *rows.itertuples(index=False)]
    )
    columns = "".join("r" if pd.api.types.is_numeric_dtype(kind) else "l" for kind in rows.dtypes)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}"])


def _latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def _text(value: Any, digits: int) -> str:
    if value is pd.NA or value is pd.NaT:
        return "–"
    if not isinstance(value, float | np.floating):
        return f"{value}"
    if math.isnan(value):
        return "–"
    return f"{value:z,.{digits}f}".replace("-", "−").replace("inf", "∞")
