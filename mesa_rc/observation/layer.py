"""The KDE as a scikit-learn transformer."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array

from mesa_rc.checks import Array
from mesa_rc.observation.kde import KDEParameters, kde

_THESIS = KDEParameters()


class KDELayer(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer from headings (T, agents) to their density (T, n_channels).

    It learns nothing, so it takes any number of agents, in any order. The defaults are the
    thesis's.

    Parameters
    ----------
    n_channels : int
        The number of evenly spaced headings at which the density is read.
    first_channel, last_channel : float
        The first and last of them, in radians.
    bandwidth_factor : float
        Multiplies Silverman's bandwidth (Eq. 3.8).
    min_bandwidth : float
        The bandwidth's floor, in radians, for when all headings agree.

    Examples
    --------
    >>> layer = KDELayer(n_channels=5)
    >>> density = layer.transform([[0.4, 0.5, 0.6]])
    >>> density.shape, float(layer.channels[density.argmax()])
    ((1, 5), 0.5)
    """

    def __init__(
        self,
        *,
        n_channels: int = _THESIS.n_channels,
        first_channel: float = _THESIS.first_channel,
        last_channel: float = _THESIS.last_channel,
        bandwidth_factor: float = _THESIS.bandwidth_factor,
        min_bandwidth: float = _THESIS.min_bandwidth,
    ) -> None:
        self.n_channels = n_channels
        self.first_channel = first_channel
        self.last_channel = last_channel
        self.bandwidth_factor = bandwidth_factor
        self.min_bandwidth = min_bandwidth

    @property
    def channels(self) -> Array:
        """The heading at which each channel reads the density."""
        return self._settings().channels

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Check the headings and the parameters."""
        check_array(X, input_name="headings")
        self._settings()
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Map headings (T, agents), in radians, to densities (T, n_channels)."""
        headings = check_array(
            X, dtype=np.float64, order="C", force_writeable=True, input_name="headings"
        )
        return kde(headings, self._settings())

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array([f"channel{c}" for c in range(self.n_channels)], dtype=object)

    def _settings(self) -> KDEParameters:
        return KDEParameters.check({name: getattr(self, name) for name in KDEParameters.declared()})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
