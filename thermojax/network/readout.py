"""What a case's channels read, from the temperatures that the solver observes.

It observes a row for each channel, then the probes, then places where a sensor could be added.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from thermojax.network.law import Network
from thermojax.network.terms import Probe

_CHUNK = 1024  # rows in one compiled call


class Channel(NamedTuple):
    name: str
    row: int = 0  # of a temperature, among the observed
    offset: str | None = None  # the parameter that is added to it
    quantity: str | None = None  # a value of the network's rules, in place of a temperature
    unit: float = 1.0  # of the quantity, in SI units


@dataclass(frozen=True)
class Readout:
    network: Network
    channels: tuple[Channel, ...]
    first_probe: int

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(channel.name for channel in self.channels)

    @property
    def thermal(self) -> np.ndarray:
        return np.array([not channel.quantity for channel in self.channels])

    def rows_behind(self, used: np.ndarray) -> np.ndarray:
        """The observed rows that have to be right for the channels that are marked as used."""
        rows = [c.row for c, u in zip(self.channels, used & self.thermal, strict=True) if u]
        return np.r_[rows, self._probes if (used & ~self.thermal).any() else []].astype(int)

    def at(self, theta: Array, inputs: Array, observed: Array) -> Array:
        """Each channel at one moment. JAX side."""
        quantities = not self.thermal.all()
        values = (
            self.network.derived(theta, inputs, observed[self._probes])
            if quantities
            else self.network.values(theta)
        )
        return jnp.array(
            [
                values[c.quantity] / c.unit
                if c.quantity
                else observed[c.row] + (values[c.offset] if c.offset else 0)
                for c in self.channels
            ]
        )

    def read(self, thetas: np.ndarray, inputs: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """(row, channel), for one θ or for one a row. Host side."""
        return self.linearised(thetas[..., None, :], inputs, observed[:, None])[:, 0]

    def linearised(
        self, thetas: np.ndarray, inputs: np.ndarray, observed: np.ndarray
    ) -> np.ndarray:
        """`read`, with a value and then derivatives on the last axis but one of θ and rows."""
        if self.thermal.all():  # linear, so there is nothing to compile
            names = self.network.parameters
            offsets = np.equal.outer(np.array(names, object), [c.offset for c in self.channels])
            return observed[..., [c.row for c in self.channels]] + thetas @ offsets
        thetas = np.broadcast_to(thetas, (len(inputs), *thetas.shape[-2:]))
        chunks = np.arange(-(-len(inputs) // _CHUNK) * _CHUNK).clip(max=len(inputs) - 1)
        parts = [
            _linearised(self, thetas[rows], inputs[rows], observed[rows])
            for rows in chunks.reshape(-1, _CHUNK)
        ]
        return np.concatenate(parts)[: len(inputs)]

    @property
    def _probes(self) -> np.ndarray:
        return self.first_probe + np.arange(len(self.network.of(Probe)))


@jax.jit(static_argnums=0)
def _linearised(readout: Readout, thetas: Array, inputs: Array, observed: Array) -> Array:
    def row(theta: Array, inputs: Array, seen: Array) -> Array:
        value, slope = jax.linearize(lambda t, s: readout.at(t, inputs, s), theta[0], seen[0])
        return jnp.vstack([value, jax.vmap(slope)(theta[1:], seen[1:])])

    return jax.vmap(row)(thetas, inputs, observed)
