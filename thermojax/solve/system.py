"""The one equation: fixed matrices, each times a scalar that a `Law` supplies.

    Σ c_i(θ) C_i dT/dt + Σ a_k(u, s, θ) K_k T = Σ b_j(u, s, θ) f_j,    s = P T

θ holds the parameters, u the inputs, and s the few temperatures that coefficients follow.
Pointwise terms, a matrix times a function of each node's temperature, stand beside the sum.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp
from jax import Array


class Constants(NamedTuple):
    """What stays the same over a run."""

    capacity: Array  # c_i
    conductance: Array  # a_k of `System.fixed`
    initial: Array  # the uniform starting temperature


class Law(Protocol):
    """Pure JAX and hashable: equal laws share compiled code."""

    @property
    def gauged(self) -> tuple[int, ...]:
        """For each of `System.gauges`, its conductance among the fixed and then the varying."""

    def constants(self, theta: Array) -> Constants: ...

    def varying(self, theta: Array, inputs: Array, probes: Array) -> tuple[Array, Array]:
        """a_k of `System.varying`, and b_j."""

    def pointwise(self, theta: Array, inputs: Array, temperature: Array) -> list[Array]:
        """What each of `System.pointwise` multiplies, node by node."""


class Role(Enum):
    STORES = auto()  # mass matrix times enthalpy per volume
    CONDUCTS = auto()  # stiffness matrix times ∫ k dT
    EMITS = auto()  # surface mass matrix times heat flux


@dataclass(frozen=True, eq=False)
class System:
    """Host side. The last `lumped` rows are lumped nodes, whose rows may be long."""

    capacities: list[sp.csr_array]
    fixed: list[sp.csr_array]  # conductances that depend on θ alone, `bulk` of them first
    varying: list[sp.csr_array]
    pointwise: list[tuple[Role, sp.csr_array]]
    loads: np.ndarray  # (load, row)
    probes: np.ndarray  # P
    sensors: np.ndarray  # (sensor, row)
    gauges: np.ndarray  # a row times T, times its a_k, is the heat that one path carries
    bodies: np.ndarray  # a label a row; heat is conserved for each label
    bulk: int  # how many of `fixed` are conduction through a material
    lumped: int
    pinned: np.ndarray  # rows held at a temperature by an overwhelming conductance
    followers: np.ndarray  # rows that trail a temperature through a negligible conductance

    @property
    def size(self) -> int:
        return len(self.bodies)


class Duty(NamedTuple):
    """Inputs that are linear between knots."""

    time: np.ndarray
    inputs: np.ndarray  # (knot, input)

    def at(self, time: np.ndarray) -> np.ndarray:
        columns = [np.interp(time, self.time, column) for column in self.inputs.T]
        return np.column_stack(columns) if columns else np.zeros((len(time), 0))


def combine(coefficients: np.ndarray, matrices: list[sp.csr_array]) -> sp.csr_array:
    """Σ coefficient · matrix, the small ones first so that the large are copied least."""
    terms = sorted(zip(coefficients, matrices, strict=True), key=lambda term: term[1].nnz)
    return sum((a * matrix for a, matrix in terms[1:]), terms[0][0] * terms[0][1])
