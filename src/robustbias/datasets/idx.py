"""The IDX format, in which MNIST and its relatives are published."""

import gzip
import os
import zlib
from pathlib import Path

import numpy as np

from robustbias._errors import InputError

_TYPES = {  # by the first three bytes
    b"\0\0\x08": "u1",
    b"\0\0\x09": "i1",
    b"\0\0\x0b": ">i2",
    b"\0\0\x0c": ">i4",
    b"\0\0\x0d": ">f4",
    b"\0\0\x0e": ">f8",
}


def read_idx(path: str | os.PathLike[str]) -> np.ndarray:
    """The array in an IDX file. Its content, not its name, tells whether it is gzipped.

    Args:
        path: The file.

    Returns:
        An array of the file's own shape and type.

    >>> from tempfile import TemporaryDirectory
    >>> from pathlib import Path
    >>> from robustbias.datasets import read_idx
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "labels")
    ...     _ = path.write_bytes(bytes([0, 0, 8, 1, 0, 0, 0, 2, 7, 2]))  # one axis, of two bytes
    ...     read_idx(path).tolist()
    [7, 2]
    """
    data = Path(path).read_bytes()
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        dtype = np.dtype(_TYPES[data[:3]])
        shape = np.frombuffer(data, ">u4", count=data[3], offset=4)
        values = np.frombuffer(data, dtype, offset=4 + shape.nbytes).reshape(shape)
    except (EOFError, OSError, zlib.error, LookupError, ValueError) as error:
        raise InputError(
            f"{path} is not an IDX file, or is damaged or cut short ({error!r}); get it again"
        ) from None
    return values.astype(dtype.newbyteorder("="))
