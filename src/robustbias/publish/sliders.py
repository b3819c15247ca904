"""Plotly figures whose sliders move between precomputed frames, and so need no kernel."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustbias._errors import InputError

_DASHES = {"-": "solid", "--": "dash", ":": "dot", "-.": "dashdot"}
_SYMBOLS = {"o": "circle", "D": "diamond", "s": "square", "^": "triangle-up", "v": "triangle-down"}
_AT_ONCE = {"mode": "immediate", "frame": {"duration": 0}, "transition": {"duration": 0}}

Trace = dict[str, Any]


def curve(x: ArrayLike, y: ArrayLike, *, look: Mapping[str, Any], **options: Any) -> Trace:
    """A Plotly trace in one of the book's Matplotlib looks.

    Args:
        x: The points' first coordinates. Both are rounded to three decimals.
        y: Their second.
        look: A colour, and perhaps a line style and a marker, such as `OPTIMIZERS["GD"]`.
        **options: Further properties of a Plotly scatter trace, such as `name`.

    Returns:
        The trace, as a dict.

    >>> from robustbias.publish import curve
    >>> curve([1, 2], [0.12345, 1], look={"color": "black", "linestyle": ":"})["y"]
    [0.123, 1.0]
    """
    marker = _SYMBOLS.get(look.get("marker", ""))
    return {
        "type": "scatter",
        "x": np.round(np.asarray(x, float), 3).tolist(),
        "y": np.round(np.asarray(y, float), 3).tolist(),
        "mode": "lines+markers" if marker else "lines",
        "line": {"color": look["color"], "dash": _DASHES[look.get("linestyle", "-")]},
        "marker": {"symbol": marker},
    } | options


def slider_figure(
    frames: Mapping[str, Iterable[Any]],
    *,
    prefix: str,
    start: str,
    fixed: Iterable[Any] = (),
    views: Mapping[str, Mapping[str, Any]] | None = None,
    **layout: Any,
) -> Any:
    """A Plotly figure with a slider that has one stop for each of `frames`.

    Args:
        frames: For each stop's label, its traces. Every stop has the same number.
        prefix: The text before the label of the current stop.
        start: The label to start at.
        fixed: Traces that never change.
        views: For each label, changes to the layout, such as the axes' ranges.
        **layout: Properties of a Plotly layout.

    Returns:
        A Plotly figure, for `interactive`.

    >>> from robustbias.publish import curve, slider_figure
    >>> frames = {f"{a}": [curve([0, 1], [0, a], look={"color": "red"})] for a in (1, 2)}
    >>> slider_figure(frames, prefix="slope ", start="2").data[0].y
    (0.0, 2.0)
    """
    import plotly.graph_objects as go

    traces = {label: list(frame) for label, frame in frames.items()}
    views = views or {}
    if start not in traces:
        raise InputError(f"start must be one of the stops {list(traces)}, not {start!r}")
    plot = go.Figure(
        [*traces[start], *fixed],
        frames=[go.Frame(data=data, name=at, layout=views.get(at)) for at, data in traces.items()],
    )
    plot.update_layout(
        height=480,
        margin={"l": 55, "r": 25, "t": 35, "b": 10},
        legend={"orientation": "h", "x": 0.5, "xanchor": "center", "y": 1, "yanchor": "bottom"},
        xaxis={"fixedrange": True},  # or a swipe on a phone zooms the chart, and not the page
        yaxis={"fixedrange": True},
        dragmode=False,
    )
    plot.update_layout(layout).update_layout(views.get(start))
    stops = {at: {"method": "animate", "args": [[at], _AT_ONCE]} for at in traces}
    return _add_slider(plot, stops, prefix, start)


def add_switch(
    plot: Any, choices: Mapping[str, Mapping[str, list[Any]]], *, prefix: str, start: str
) -> Any:
    """Add a second slider, each of whose stops restyles the traces, such as by hiding some.

    Args:
        plot: A figure from `slider_figure`.
        choices: For each stop's label, some properties, with a value for each of the first traces.
        prefix: The text before the label of the current stop.
        start: The label to start at.

    Returns:
        The same figure.

    >>> from robustbias.publish import add_switch, slider_figure
    >>> plot = slider_figure({"a": [{"y": [1]}, {"y": [2]}]}, prefix="", start="a")
    >>> choices = {"first": {"visible": [True, False]}, "both": {"visible": [True, True]}}
    >>> [trace.visible for trace in add_switch(plot, choices, prefix="", start="first").data]
    [True, False]
    """
    stops = {}
    for label, styles in choices.items():
        count = len(next(iter(styles.values())))
        stops[label] = {"method": "restyle", "args": [dict(styles), list(range(count))]}
    for key, values in choices[start].items():
        for trace, value in zip(plot.data, values, strict=False):
            trace[key] = value
    plot.layout.height += 80
    return _add_slider(plot, stops, prefix, start)


def _add_slider(plot: Any, stops: Mapping[str, Any], prefix: str, start: str) -> Any:
    slider = {
        "steps": [{"label": label, **action} for label, action in stops.items()],
        "active": list(stops).index(start),
        "currentvalue": {"prefix": prefix},
        "pad": {"t": 45 + 85 * len(plot.layout.sliders)},
    }
    plot.layout.sliders = [*plot.layout.sliders, slider]
    return plot
