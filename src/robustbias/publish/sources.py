"""Where the book's sources and stored results are."""

import os
import shutil
from pathlib import Path

from robustbias._books import book_root, installed_book
from robustbias._errors import InputError
from robustbias.experiments import Result, load


def require_buildable(root: Path, site: Path) -> None:
    """Refuse a copy that this version cannot build, and the place of another book's site."""
    if b"robustbias.publish.sphinx_ext" in (root / "_config.yml").read_bytes():
        raise InputError(
            f"{root} has the _config.yml of a book from before version 0.2; run "
            "`robustbias init NEW_FOLDER` and move your edits there"
        )
    folder = site.parents[1]
    if folder != root and (folder / "_toc.yml").exists():
        raise InputError(
            f"{folder} holds a Jupyter Book that is not a whole copy of this one; build elsewhere, "
            "or make a copy with `robustbias init NEW_FOLDER`"
        )


def copy_book(target: Path) -> int:
    """Copy the installed book's files, or none if any is in the way. Returns how many there are."""
    root = installed_book()
    files = files_of(root, "book", "notebooks")
    copies = [target / path for path in files]
    folders = sorted({folder for copy in copies for folder in copy.parents})
    taken = [copy for copy in copies if os.path.lexists(copy)]
    taken += [folder for folder in folders if os.path.lexists(folder) and not folder.is_dir()]
    if taken:
        others = f" (and {len(taken) - 1} more)" if len(taken) > 1 else ""
        raise InputError(
            f"{taken[0]} already exists{others}, so nothing was copied; use a new folder"
        )
    new_folders = [folder for folder in folders if not folder.exists()]
    try:
        copy_files(root, files, target)
    except BaseException:  # half a book would make the next try refuse
        for copy in copies:
            copy.unlink(missing_ok=True)
        for folder in filter(Path.is_dir, reversed(new_folders)):
            folder.rmdir()
        raise
    return len(files)


def copy_files(root: Path, files: list[Path], target: Path) -> None:
    """Their contents, but not their modes or their folders', since a book may be read-only."""
    for path in files:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / path, target / path)


def files_of(root: Path, *folders: str) -> list[Path]:
    """A book's settings and the files in its folders, without hidden files and caches."""
    found = [root / "_config.yml", root / "_toc.yml"]
    for folder in folders:
        found += sorted((root / folder).rglob("*"))
    files = [path.relative_to(root) for path in found if path.is_file()]
    return [path for path in files if not any(map(_is_litter, path.parts))]


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"


def stored(experiment: str) -> Result:
    """The committed run of an experiment, from the book around this notebook.

    Args:
        experiment: The name of a folder in `book/results`.

    Returns:
        Its `Result`.

    >>> from robustbias.publish import stored
    >>> stored("price").command
    'robustbias run price --profile paper --seeds 10'
    """
    return load(book_root() / "book" / "results" / experiment)
