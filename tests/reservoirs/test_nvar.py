import numpy as np
import pytest
from reservoirpy.nodes import NVAR
from sklearn.preprocessing import PolynomialFeatures

from mesa_rc import make_reservoir

U = np.random.default_rng(0).uniform(-1, 1, (40, 2))


@pytest.mark.parametrize(("n_lags", "stride", "degree"), [(1, 1, 5), (3, 2, 3), (4, 1, 1)])
def test_features_are_the_polynomial_terms_of_the_lags(n_lags, stride, degree):
    lags = [np.vstack([np.zeros((k * stride, 2)), U])[:40] for k in range(n_lags)]
    expected = PolynomialFeatures(degree, include_bias=False).fit_transform(np.hstack(lags))
    nvar = make_reservoir("nvar", n_lags=n_lags, stride=stride, degree=degree)
    np.testing.assert_allclose(np.vstack([nvar.run(U[:3]), nvar.run(U[3:])]), expected[:, 2:])


def test_it_agrees_with_reservoirpy():
    ours = make_reservoir("nvar", n_lags=3, stride=2).run(U)
    np.testing.assert_allclose(np.hstack([U, ours]), NVAR(delay=3, order=2, strides=2).run(U))


def test_too_many_terms_and_overflow_are_refused():
    with pytest.raises(ValueError, match="features, and the most is 50,000"):
        make_reservoir("nvar", degree=9).run(U)
    with pytest.raises(ValueError, match="scale the inputs"):
        make_reservoir("nvar", n_lags=1, degree=30).run(1e20 * U)
