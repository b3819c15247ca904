"""MNIST: the sample that ships with the package, or the full set from a folder."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from robustbias import _checks
from robustbias._checks import checked
from robustbias._errors import InputError
from robustbias.datasets.idx import read_idx

Images = NDArray[np.float32]
Labels = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Mnist:
    """MNIST, or a set like it.

    Attributes:
        train_images: Float32 in [0, 1], of shape (n, 28, 28).
        train_labels: Their digits.
        test_images: Likewise.
        test_labels: Their digits.
    """

    train_images: Images
    train_labels: Labels
    test_images: Images
    test_labels: Labels

    @checked
    def pair(self, positive: int, negative: int, *, split: str = "train") -> tuple[Images, Labels]:
        """The images of two digits, flattened to rows, with the labels +1 and −1.

        Args:
            positive: The digit to label +1.
            negative: The digit to label −1.
            split: "train" or "test".

        Returns:
            `X` of shape (m, 784), and `y`.

        >>> from robustbias.datasets import mnist
        >>> mnist().pair(2, 7, split="test")[0].shape
        (1020, 784)
        """
        train = _checks.choice(split, "split", ("train", "test")) == "train"
        images = self.train_images if train else self.test_images
        labels = self.train_labels if train else self.test_labels
        if len({positive, negative} & set(labels)) != 2:
            raise InputError(f"give two different digits, not {positive:g} and {negative:g}")
        keep = np.isin(labels, [positive, negative])
        return images[keep].reshape(keep.sum(), -1), np.where(labels[keep] == positive, 1, -1)


def mnist(folder: str | os.PathLike[str] | None = None) -> Mnist:
    """The packaged sample (8,000 training and 5,000 test images), or the IDX files in `folder`.

    MNIST is by Yann LeCun and Corinna Cortes, from NIST's handwriting data (CC BY-SA 3.0).

    Args:
        folder: It holds the four IDX files, gzipped or not, or one of its subfolders does. They may
            be those of a set like MNIST, such as Fashion-MNIST.

    Returns:
        An `Mnist`.

    >>> from robustbias.datasets import mnist
    >>> mnist().train_images.shape
    (8000, 28, 28)
    """
    root = Path(__file__).with_name("mnist_sample") if folder is None else Path(folder).expanduser()
    return Mnist(*_split(root, "train"), *_split(root, "t10k"))


def _split(root: Path, prefix: str) -> tuple[Images, Labels]:
    images = read_idx(_find(root, f"{prefix}-images", "idx3"))
    labels = read_idx(_find(root, f"{prefix}-labels", "idx1"))
    if images.dtype != np.uint8 or labels.ndim != 1 or images.shape != (len(labels), 28, 28):
        raise InputError(
            f"the {prefix} files in {root} should hold n byte images of 28 × 28 and n labels, "
            f"but hold {images.dtype} of shape {images.shape}, and shape {labels.shape}"
        )
    return np.divide(images, 255, dtype=np.float32), labels.astype(np.int64)


def _find(root: Path, stem: str, kind: str) -> Path:
    """Unzip tools turn the second hyphen into a dot, or wrap the file in a folder."""
    name = re.compile(rf"{stem}[-.]{kind}-ubyte(\.gz)?", re.IGNORECASE)
    for pattern in ("*", "*/*"):  # the folder's own files come before those of its subfolders
        named = [path for path in sorted(root.glob(pattern)) if name.fullmatch(path.name)]
        files = [path for path in named if path.is_file()]
        folders = sorted({str(path.parent) for path in files})
        if len(folders) > 1:
            raise InputError(
                f"{root} holds more than one set of images, in {' and '.join(folders)}; give the "
                "folder of the one that you mean"
            )
        if files:
            return files[0]
    raise InputError(
        f"{root} has no {stem}-{kind}-ubyte, gzipped or not; give the folder that holds "
        "MNIST's four IDX files"
    )
