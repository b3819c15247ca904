"""One look for every figure. Marker and dash differ with colour, so that greyscale works too."""

import logging
import math

GREY = "#555555"
_BLUE = "#0072B2"
_RED = "#D55E00"
_GREEN = "#009E73"
_PURPLE = "#8E4585"
_AMBER = "#E69F00"
_SKY = "#56B4E9"

OPTIMIZERS = {
    "GD": {"color": _BLUE, "marker": "o", "linestyle": "-"},
    "CD": {"color": _RED, "marker": "D", "linestyle": "--"},
    "diagonal": {"color": _GREEN, "marker": "^", "linestyle": "-."},
    "sign": {"color": _PURPLE, "marker": "s", "linestyle": ":"},
    "Adam": {"color": _AMBER, "marker": "v", "linestyle": "--"},
    "Muon": {"color": _SKY, "marker": "P", "linestyle": "-."},
}
LABELS = {name: name for name in OPTIMIZERS}
LABELS |= {"diagonal": "diagonal network", "sign": "sign descent", "spectral": "spectral descent"}
# A norm looks like the optimizer that descends in it, and its marker is its unit ball.
NORMS = {1: OPTIMIZERS["CD"], 2: OPTIMIZERS["GD"], math.inf: OPTIMIZERS["sign"]}
CLASSES = {
    1: {"marker": "o", "facecolor": "#222222", "edgecolor": "#222222"},
    -1: {"marker": "o", "facecolor": "white", "edgecolor": "#222222"},
}


def norm_label(p: float) -> str:
    r"""The name of a norm, for a figure or a sentence.

    Args:
        p: Its exponent.

    Returns:
        LaTeX, between dollar signs.

    >>> import math
    >>> from robustbias.publish import norm_label
    >>> print(norm_label(math.inf))
    $\ell_{\infty}$
    """
    return r"$\ell_{\infty}$" if p == math.inf else rf"$\ell_{{{p:.3g}}}$"


def use_style() -> None:
    """Make Matplotlib draw in the book's style.

    >>> import matplotlib as mpl
    >>> from robustbias.publish import use_style
    >>> use_style()
    >>> mpl.rcParams["pdf.fonttype"]  # a PDF embeds its fonts
    42
    """
    import matplotlib as mpl  # here, so that a worker that only measures never loads it

    # Embedding a font of Matplotlib's own makes fontTools complain of that font's date.
    logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)
    mpl.rcParams.update(
        {
            "figure.figsize": (7.2, 3.2),
            "figure.constrained_layout.use": True,
            "font.size": 10,
            "axes.titlesize": 10.5,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": GREY,
            "axes.axisbelow": True,
            "axes.grid": True,
            "grid.color": "#ebebeb",
            "legend.frameon": False,
            "legend.fontsize": 9,
            "lines.linewidth": 1.6,
            "lines.markersize": 4.5,
            "pdf.fonttype": 42,  # some venues refuse the default, Type 3
            "ps.fonttype": 42,
            "savefig.dpi": 160,
            "savefig.bbox": "tight",
            "savefig.facecolor": "white",
        }
    )
