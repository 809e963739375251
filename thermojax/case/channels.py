"""A case's [sensors] as the solver sees them: places to observe, lags, and how each is read."""

from dataclasses import replace

from thermojax.case.build import network_of, sensors_of
from thermojax.case.case import Case
from thermojax.case.tables import TORQUE_UNITS, BearingTables
from thermojax.fem.mesh import Mesh
from thermojax.network.assemble import Place
from thermojax.network.law import Network
from thermojax.network.readout import Channel, Readout
from thermojax.network.terms import Follower, Probe

# Where a rig could be given another sensor.
_SPARE_PLACES = {
    "outer_ring": "the outer ring",
    "inner_ring": "the inner ring",
    "housing_surface": "the housing",
    "frame": "the frame that the housing is mounted on",
}


def is_active(case: Case, key: str) -> bool:
    """Whether a number that does nothing at zero needs its place in the equation."""
    return bool(case.numbers[key]) or key in case.tables.calibration


def observed_network(case: Case, mesh: Mesh) -> Network:
    """The case's network, with a node for each sensor that lags."""
    network = network_of(case, mesh)
    lags = {f"sensors.{name}": f"sensors.{name}.lag_s" for name in sensors_of(case)}
    followers = [Follower(name, (key,)) for name, key in lags.items() if is_active(case, key)]
    return replace(network, parts=(*network.parts, *followers))


def places_of(case: Case, network: Network, mesh: Mesh) -> dict[str, Place]:
    """By the key to blame for each, in the order of `Readout`."""
    return (
        {f"sensors.{name}": place for name, place in sensors_of(case).items()}
        | {probe.name: probe.regions for probe in network.of(Probe)}
        | {label: (region,) for region, label in _spares(case, network, mesh).items()}
    )


def readout_of(case: Case, network: Network) -> Readout:
    rows = list(sensors_of(case))
    channels = tuple(
        Channel(name, quantity=sensor.quantity, unit=TORQUE_UNITS["_" + name.rpartition("_")[2]])
        if sensor.quantity
        else Channel(name, rows.index(name), f"sensors.{name}.offset_K")
        for name, sensor in case.tables.sensors.items()
    )
    return Readout(network, channels, len(rows))


def with_spares(readout: Readout, case: Case, mesh: Mesh) -> Readout:
    """With the channels that a rig could add, each named by a phrase."""
    network = readout.network
    first = readout.first_probe + len(network.of(Probe))
    labels = _spares(case, network, mesh).values()
    spare = [Channel(label, first + i) for i, label in enumerate(labels)]
    if isinstance(case.tables, BearingTables) and readout.thermal.all():
        spare.append(Channel("the friction torque", quantity="friction_torque"))
    return replace(readout, channels=(*readout.channels, *spare))


def _spares(case: Case, network: Network, mesh: Mesh) -> dict[str, str]:
    known = {*mesh.volumes, *mesh.surfaces, *network.lumps}
    known -= {sensor.mean[0] for sensor in case.tables.sensors.values() if sensor.mean}
    bearing = isinstance(case.tables, BearingTables)
    return {region: label for region, label in _SPARE_PLACES.items() if bearing and region in known}
