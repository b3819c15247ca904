"""Cell outputs that read well in any notebook viewer, and that the site can typeset.

What the site needs to know about an output travels in its metadata, under "robustbias".
"""

import base64
import inspect
import io
import json
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from robustbias._tables import markdown_table

PLOTLY = "application/vnd.plotly.v1+json"
_FINE_JPEG = {"pil_kwargs": {"quality": 90, "subsampling": 0}}


def emit(data: dict[str, Any], **note: Any) -> None:
    from IPython.display import display

    display(data, raw=True, metadata={"robustbias": note} if note else {})


def say(markdown: str) -> None:
    """Show a passage that holds computed numbers.

    Args:
        markdown: The passage. Its common indentation is removed.

    >>> from robustbias.publish import say
    >>> say(f"It has **{1 + 1}** parts.")
    {'text/markdown': 'It has **2** parts.'}
    """
    emit({"text/markdown": inspect.cleandoc(markdown)})


def table(rows: pd.DataFrame, *, digits: int = 1) -> None:
    """Show a frame's columns, without its index, rounding floats to `digits` decimals.

    Args:
        rows: The frame.
        digits: The decimals of each float.

    >>> import pandas as pd
    >>> from robustbias.publish import table
    >>> table(pd.DataFrame({"m": [64]}))
    {'text/markdown': '| m |\\n| --: |\\n| 64 |'}
    """
    say(markdown_table(rows, digits=digits))


def show(figure: Figure, name: str, *, alt: str, caption: str, made_by: str | None = None) -> None:
    """Show a figure.

    Args:
        figure: A Matplotlib figure, which is then closed.
        name: Links reach it as `#fig-NAME`.
        alt: What is drawn, for a reader who cannot see it.
        caption: The finding.
        made_by: The command behind a stored result. Without it, the figure is marked as live.

    >>> import matplotlib.pyplot as plt
    >>> from robustbias.publish import show
    >>> show(plt.figure(), "blank", alt="Nothing.", caption="It is blank.")
    {...**Figure.** It is blank. *Computed live.*'}
    """
    _figure(figure, name, alt, caption, made_by)


def interactive(
    figure: Any, name: str, *, still: Figure, alt: str, caption: str, made_by: str | None = None
) -> None:
    """Show a Plotly figure over precomputed frames. Print, and plain viewers, get `still`.

    Args:
        figure: A Plotly figure, as from `slider_figure`.
        still: A Matplotlib figure of the same finding.
        name: Links reach it as `#fig-NAME`.
        alt: What is drawn, for a reader who cannot see it.
        caption: The finding.
        made_by: The command behind a stored result. Without it, the figure is marked as live.

    >>> import matplotlib.pyplot as plt
    >>> from robustbias.publish import interactive
    >>> from robustbias.publish import slider_figure
    >>> plot = slider_figure({"a": [{"y": [1, 2]}]}, prefix="", start="a")
    >>> interactive(plot, "a", still=plt.figure(), alt="A line.", caption="Up.")
    {...**Figure.** Up. *Computed live.*'}
    """
    _figure(still, name, alt, caption, made_by, plot_spec(figure))


def plot_spec(figure: Any) -> dict[str, Any]:
    figure.update_layout(template="none", paper_bgcolor="white", plot_bgcolor="white")
    return json.loads(figure.to_json())


def rendered(figure: Figure, image: str = "png") -> dict[str, bytes]:
    """An image and a PDF, with no date in either. The figure is then closed."""
    files = {image: io.BytesIO(), "pdf": io.BytesIO()}
    options: Any = {"metadata": {"Software": None}} if image == "png" else _FINE_JPEG
    figure.savefig(files[image], format=image, **options)
    figure.set_layout_engine("none")  # the layout is known by now, and is half of the cost
    figure.savefig(files["pdf"], format="pdf", metadata={"CreationDate": None})
    plt.close(figure)
    return {kind: file.getvalue() for kind, file in files.items()}


def _figure(
    figure: Figure, name: str, alt: str, caption: str, made_by: str | None, plot: Any = None
) -> None:
    # Beside a PNG, JupyterLab would show no slider until the pointer came.
    image = "png" if plot is None else "jpeg"
    files = rendered(figure, image)
    encoded = {kind: base64.b64encode(content).decode() for kind, content in files.items()}
    alt = " ".join(alt.split())
    caption = " ".join(caption.split())
    data = {f"image/{image}": encoded[image], "text/plain": alt}
    if plot is not None:
        data[PLOTLY] = plot
    note = {"name": name, "alt": alt, "caption": caption, "made_by": made_by}
    emit(data, figure=note, pdf=encoded["pdf"])
    origin = f"*Stored:* `{made_by}`" if made_by else "*Computed live.*"
    emit({"text/markdown": f"**Figure.** {caption} {origin}"}, caption=name)
