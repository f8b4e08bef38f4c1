"""The features on their principal axes: a ridge penalty there is the same, in at most n columns."""

import numpy as np

from bencox.arrays import Array, chunks


class PrincipalAxes:
    def __init__(self, features: Array) -> None:
        self.features = features
        self.wide = features.shape[1] > features.shape[0]
        long_way = features.T if self.wide else features
        gram = sum(
            part.T @ part
            for part in (long_way[rows].astype(float) for rows in chunks(*long_way.shape))
        )
        squares, axes = np.linalg.eigh(gram)
        kept = squares > 1e-10 * squares.max()
        self.lengths, self._axes = np.sqrt(squares[kept]), axes[:, kept]
        # Patients x axes.
        self.rotated = self._axes * self.lengths if self.wide else features @ self._axes

    def to_features(self, coefficients: Array, dtype: type = float) -> Array:
        """From the axes back to the features, along the last dimension."""
        if not self.wide:
            return (coefficients @ self._axes.T).astype(dtype)
        weights = ((coefficients / self.lengths) @ self._axes.T).astype(dtype)
        parts = chunks(*self.features.shape[::-1])
        return np.concatenate(
            [weights @ self.features[:, part] for part in parts], axis=-1, dtype=dtype
        )
