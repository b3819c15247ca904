"""From a frame with gaps and text to the numbers that a model sees."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype, is_numeric_dtype

from robustbias._errors import InputError


def checked_frame(X: ArrayLike) -> pd.DataFrame:
    shape = np.shape(X)
    if len(shape) != 2 or hasattr(X, "toarray"):
        raise InputError(f"X must be dense, of shape (m, d) with one row an example, not {shape}")
    return plain_frame(X)


def plain_frame(X: ArrayLike) -> pd.DataFrame:
    """X as NumPy's numbers or as objects, with NaN for a gap however it was marked."""
    frame = pd.DataFrame(X).copy(deep=False)
    for j, kind in enumerate(frame.dtypes):
        if isinstance(kind, np.dtype) and is_numeric_dtype(kind):
            continue
        cells = frame.iloc[:, j].to_numpy(object, copy=True)
        cells[pd.isna(cells) | [cell is np.ma.masked for cell in cells]] = np.nan
        column = pd.Series(cells, frame.index, dtype=object)
        if infer_dtype(column) == "decimal":  # as a database gives its numbers
            column = column.astype(float)
        if kind != "category" and is_numeric_dtype(column.infer_objects()):
            column = column.infer_objects()
        frame.isetitem(j, column)
    return frame


def text_columns(frame: pd.DataFrame) -> np.ndarray:
    return np.array([not is_numeric_dtype(kind) for kind in frame.dtypes])


def preparer(X: ArrayLike, *, standardize: bool = False) -> Any:
    """The steps that `compare_norms` fits inside each fold, to go before a classifier.

    A missing number takes the median, and missing text the commonest value. Text becomes a column
    of 0 and 1 for each value, or a single one if it has two values. NaN, None, `pd.NA`, `pd.NaT`
    and a masked value are all missing.

    Args:
        X: The features. Only the types of the columns are used, and whether there are gaps.
        standardize: Whether to give each resulting column mean 0 and variance 1.

    Returns:
        A scikit-learn pipeline, not yet fitted.

    >>> import pandas as pd
    >>> from robustbias.report import preparer
    >>> X = pd.DataFrame({"mass": [1, None, 3], "sex": ["f", "m", "m"]})
    >>> preparer(X).fit_transform(X).tolist()
    [[1.0, 0.0], [2.0, 1.0], [3.0, 1.0]]
    """
    from sklearn.preprocessing import FunctionTransformer

    pipeline = plain_preparer(checked_frame(X), standardize)
    gaps = FunctionTransformer(plain_frame, feature_names_out="one-to-one")
    pipeline.steps.insert(0, ("gaps", gaps))
    return pipeline


def plain_preparer(frame: pd.DataFrame, standardize: bool) -> Any:
    """The same for a plain frame."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    scale = StandardScaler(with_mean=standardize, with_std=standardize)
    text = text_columns(frame)
    if not text.any() and not frame.isna().any(axis=None):
        return make_pipeline(scale)
    fill_numbers = SimpleImputer(strategy="median", keep_empty_features=True)
    fill_text = SimpleImputer(strategy="most_frequent", keep_empty_features=True)
    encode = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (fill_numbers, ~text), (make_pipeline(fill_text, encode), text)
    )
    return make_pipeline(columns, scale)
