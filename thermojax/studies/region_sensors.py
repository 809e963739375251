"""A design question may ask about places where the rig that calibrated a model had no sensor."""

from collections.abc import Sequence

from thermojax.core.model import Model

RINGS = "inner_ring", "balls", "outer_ring"


def add_region_sensors(model: Model, regions: Sequence[str]) -> tuple[Model, list[str]]:
    """A model that also reads those regions' true mean temperatures, and the sensors that do."""
    sensors = model.case.tables.sensors
    true = {s.mean: name for name, s in sensors.items() if not (s.lag_s or s.offset_K)}
    names = {region: true.get((region,), f"mean of {region}") for region in regions}
    if added := {name: {"mean": region} for region, name in names.items() if name not in sensors}:
        own = {name: sensor.model_dump(exclude_unset=True) for name, sensor in sensors.items()}
        model = model.with_case(model.case.with_tables({"sensors": own | added}))
    return model, [names[region] for region in regions]
