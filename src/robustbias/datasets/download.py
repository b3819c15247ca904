"""Fetch all of MNIST into the user's cache folder."""

import gzip
import hashlib
import io
import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import platformdirs
from filelock import FileLock

from robustbias._errors import InputError
from robustbias._files import write_atomically

MIRRORS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
)
_TIMEOUT = 30  # seconds of silence before the next mirror is tried
_LARGEST = 47_040_016  # bytes in the largest file, unpacked
# Mirrors compress differently, so a file is known by the SHA-256 of its content.
_FILES = {
    "train-images-idx3": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}

Progress = Callable[[str, int, int | None], None]


def download_mnist(
    folder: str | os.PathLike[str] | None = None,
    *,
    mirrors: Sequence[str] | None = None,
    on_progress: Progress = lambda name, received, total: None,
) -> Path:
    """Put MNIST's four files in `folder`, by default in the user's cache, and return that folder.

    A file that is there with the right checksum is kept. Any other comes from the first of the
    `mirrors` that serves it whole, and nothing else is stored. Open the result with `mnist`.

    Args:
        folder: Where to put them.
        mirrors: Addresses under which the four `.gz` files lie, in place of the usual ones.
        on_progress: Called with a file's name, the bytes received, and their total if it is known.

    Returns:
        The folder.

    >>> from robustbias.datasets import mnist
    >>> from robustbias.datasets import download_mnist
    >>> mnist(download_mnist()).train_images.shape  # doctest: +SKIP
    (60000, 28, 28)
    """
    root = platformdirs.user_cache_path("robustbias") / "mnist" if folder is None else folder
    root = Path(root).expanduser()
    if mirrors is None:
        mirrors = MIRRORS
    elif isinstance(mirrors, str):
        mirrors = [mirrors]
    for mirror in mirrors:
        if not mirror.startswith(("http://", "https://")):
            raise InputError(f"a mirror starts with https:// or http://, unlike {mirror!r}")
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / ".lock"):
        for stem, checksum in _FILES.items():
            path = root / f"{stem}-ubyte.gz"
            if not (path.is_file() and _checksum(path.read_bytes()) == checksum):
                write_atomically(path, _from_any(mirrors, path.name, checksum, on_progress))
    return root


def _from_any(mirrors: Sequence[str], name: str, checksum: str, on_progress: Progress) -> bytes:
    failures = ""
    for mirror in mirrors:
        address = f"{mirror.rstrip('/')}/{name}"
        try:
            content = _receive(address, name, on_progress)
            if _checksum(content) == checksum:
                return content
            failures += f"\n  {address}: its {len(content):,} bytes have the wrong checksum"
        except OSError as error:
            failures += f"\n  {address}: {error}"
    raise OSError(
        f"no mirror served {name}:{failures}\nGet MNIST's four IDX files another way, "
        "and give their folder: `--data DIR`, or `datasets.mnist(folder)`"
    )


def _receive(address: str, name: str, on_progress: Progress) -> bytes:
    """Not `pooch.retrieve`, which could only check the packed bytes."""
    import pooch

    def update(_: int) -> None:
        if content.tell() > _LARGEST:
            raise OSError("it sends more than any of the files holds")
        on_progress(name, content.tell(), bar.total or None)

    content = io.BytesIO()
    bar = SimpleNamespace(update=update, reset=content.flush, close=content.flush)
    on_progress(name, 0, None)
    pooch.HTTPDownloader(bar, chunk_size=1 << 16, timeout=_TIMEOUT)(address, content, None)
    return content.getvalue()


def _checksum(content: bytes) -> str:
    with suppress(EOFError, OSError, zlib.error):  # then it is not packed, or it is damaged
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(_LARGEST + 1)
    return hashlib.sha256(content).hexdigest()
