"""Tables (x, y, z…) in which x and y are independent given z when `effect` is 0."""

import numpy as np
from scipy import special


def _linear(rng, n, k, effect, noise=None, strength=0.6):
    noise = noise or rng.standard_normal
    z = rng.standard_normal((n, k))
    shared = strength * z.sum(axis=1) / np.sqrt(max(k, 1))
    first, second = noise(n), noise(n)
    return np.column_stack([shared + first, shared + second + effect * first, z])


def _shifted(columns, size, share=0.1):
    def scenario(rng, n, k, effect):
        table = _linear(rng, n, k, effect)
        table[: int(share * n), columns] += size
        return table

    return scenario


def _nonlinear(mean, scale=lambda z: 1.0):
    def scenario(rng, n, k, effect):
        z = rng.standard_normal((n, k))
        first, second = rng.standard_normal((2, n))
        centre, spread = (mean(z), scale(z)) if k else (0.0, 1.0)
        return np.column_stack([centre + spread * first, centre + spread * (second + effect * first**2), z])

    return scenario


CONTINUOUS = {
    "Gaussian": _linear,
    "skewed noise": lambda rng, n, k, effect: _linear(
        rng, n, k, effect, lambda n: rng.exponential(size=n) - 1
    ),
    "heavy tails": lambda rng, n, k, effect: _linear(rng, n, k, effect, lambda n: rng.standard_t(3, n)),
    "rounded": lambda *arguments: np.round(_linear(*arguments) * 4) / 4,
    "log-normal margins": lambda *arguments: np.exp(_linear(*arguments, strength=1.3)),
    "10 SD outliers in x, y": _shifted(slice(2), 10),
    "10 SD outliers in z": _shifted(slice(2, None), 10),
    "4 SD outliers in x, y": _shifted(slice(2), 4),
    "nonlinear": _nonlinear(lambda z: (np.sin(2 * z) + z**2 / 2).sum(axis=1) / np.sqrt(z.shape[1])),
    "heteroscedastic": _nonlinear(lambda z: np.tanh(z).sum(axis=1), lambda z: np.exp(z[:, 0] / 2)),
    "interaction": _nonlinear(lambda z: z[:, :3].prod(axis=1)),
    "sin 6z": _nonlinear(lambda z: np.sin(6 * z[:, 0])),
}


def draw(kind, linear, rng, levels=3):
    """A response of this type, from its own regression model."""
    if kind == "continuous":
        return linear + rng.standard_normal(len(linear))
    if kind == "count":
        return rng.poisson(np.exp(0.5 + linear / 2))
    if kind == "nominal":
        slopes = np.resize([0.0, 1.0, -1.0, 0.5, -0.5], levels)
        return np.argmax(linear[:, None] * slopes + rng.gumbel(size=(len(linear), levels)), axis=1)
    cuts = special.logit(np.linspace(0, 1, 3 if kind == "binary" else levels + 1)[1:-1])
    return np.searchsorted(cuts, linear + rng.logistic(size=len(linear)))


def typed(kinds, rng, n, effect, levels=3, groups=None, between=False):
    """Columns of these types. With `groups`, each has a random intercept; with `between`, x has nothing else."""

    def column(kind, linear):
        intercepts = 0.0 if groups is None else rng.standard_normal(groups.max() + 1)[groups]
        return draw(kind, linear + intercepts, rng, levels).astype(float)

    def signal(kind, values):
        values = values % 2 if kind == "nominal" else values
        return (values - values.mean()) / max(values.std(), 1e-9)

    z = [column(kind, np.zeros(n)) for kind in kinds[2:]]
    shared = sum(map(signal, kinds[2:], z, strict=True), np.zeros(n)) * 0.6 / np.sqrt(max(len(z), 1))
    x = draw(kinds[0], np.zeros(n), rng, levels)[groups] * 1.0 if between else column(kinds[0], shared)
    return np.column_stack([x, column(kinds[1], shared + effect * signal(kinds[0], x)), *z])
