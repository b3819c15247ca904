"""The Sphinx hooks that make a manual's entry from a docstring."""

import re
from collections import defaultdict
from functools import cache
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

from robustbias._books import book_root
from robustbias.publish import chapters

_NAME = re.compile(r"(?<![`:\w])`([A-Za-z][\w.]*)`(?!`)")
_FIELD = re.compile(r":param (\w+):|\* \*\*(\w+)\*\*|\*\*(\w+)\*\* --")
_BARE_CALL = re.compile(r"(?<![\w.])(\w+)\(")
_QUALIFIED_CALL = re.compile(r"(?<![\w.])(?:rb|nn|theory|datasets|experiments)\.(\w+)\(")


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", _skip_tuple_fields)
    app.connect("autodoc-process-docstring", _complete, priority=900)
    app.connect("missing-reference", _link_name)


def _skip_tuple_fields(app: Sphinx, what: str, name: str, member: Any, *_: Any) -> bool | None:
    """A named tuple's own docstring describes its fields."""
    return str(member.__doc__).startswith("Alias for field number") or None


def _complete(app: Sphinx, what: str, name: str, member: Any, _: Any, lines: list[str]) -> None:
    """Link the names, and add the chapters that use this one."""
    short = name.rpartition(".")[2]
    text = "\n".join(lines)
    arguments = set(map("".join, _FIELD.findall(text)))
    text = _NAME.sub(lambda it: it[0] if it[1] in arguments else f":py:obj:{it[0]}", text)
    if what in ("function", "class") and (links := _callers().get(short)):
        noun = "chapter" if len(links) == 1 else "chapters"
        text += f"\n\nAt work in {noun} {', '.join(links)}.\n"
    lines[:] = text.split("\n")


@cache
def _callers() -> dict[str, list[str]]:
    """For each name, links to the chapters that call it, unless they define it themselves."""
    links = defaultdict(list)
    for chapter in chapters.names(book_root()):
        code = (book_root() / f"notebooks/{chapter}.py").read_text("utf-8")
        number = chapters.number(chapter).lstrip("0")
        bare = set(_BARE_CALL.findall(code)) - set(re.findall(r"def (\w+)", code))
        for name in bare.union(_QUALIFIED_CALL.findall(code)):
            links[name].append(f":doc:`{number} </notebooks/{chapter}>`")
    return links


def _link_name(app: Sphinx, env: Any, node: Any, content: nodes.Element) -> nodes.Element | None:
    """A name in backticks links to the one function or class so named, and otherwise is code."""
    if (node.get("refdomain"), node.get("reftype")) != ("py", "obj"):
        return None
    ending = "." + node["reftarget"].removeprefix("rb.")
    matches = [
        entry
        for name, entry in env.domains["py"].objects.items()
        if name.endswith(ending) and entry.objtype in ("function", "class") and not entry.aliased
    ]
    if len(matches) != 1:
        return content
    page, anchor, *_ = matches[0]
    return make_refnode(app.builder, node["refdoc"], page, anchor, content)
