"""Published heat conduction benchmarks, against their exact solutions. Prints a table."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from boxes import box
from numpy import linspace

import thermojax as tj


class Check(NamedTuple):
    name: str
    element: str
    exact: float
    found: float


def material(conductivity, density=7800, specific_heat=460, regions="all"):
    return {
        "regions": regions,
        "conductivity": conductivity,
        "density": density,
        "specific_heat": specific_heat,
    }


def held(region, temperature):
    return {"region": region, "temperature_C": temperature}


def nafems_t2():
    """A bar held at 1000 K, whose other end radiates to 300 K."""
    model = tj.Model(
        mesh=box("wedge", [linspace(0, 0.1, 6), [0, 0.01], [0, 0.01]]),
        materials={"bar": material(55.6)},
        fixed={"hot": held("x0", 726.85)},
        radiation={"end": {"region": "x1", "emissivity": 0.98, "ambient_C": 26.85}},
        sensors={"end": {"mean": "x1"}},
    )
    yield Check("NAFEMS T2: radiation [K]", "wedge", 927.008, model.steady()["end"][0] + 273.15)


def nafems_t3():
    """A bar with one end driven as a sine."""
    time = linspace(0, 32, 161)
    model = tj.Model(
        mesh=box("hexahedron", [linspace(0, 0.1, 101), [0, 0.01], [0, 0.01]]),
        initial_temperature_C=0,
        materials={"bar": material(35, 7200, 440.5)},
        fixed={"cold": held("x0", 0), "driven": held("x1", "end_C")},
        sensors={"point": {"at_mm": [80, 5, 5]}},
    )
    log = pd.DataFrame({"time_s": time, "end_C": 100 * np.sin(np.pi * time / 40)})
    yield Check(
        "NAFEMS T3: transient", "hexahedron", 36.6031, model.simulate(log)["point"].iloc[-1]
    )


def nafems_t4():
    """A plate with a hot edge and two cooled ones."""
    for kind, cells in [("quad", 20), ("triangle", 20), ("triangle6", 8), ("tetra10", 8)]:
        depth = [[0, 0.02]] if kind == "tetra10" else []
        model = tj.Model(
            mesh=box(
                kind, [linspace(0, 0.6, 3 * cells + 1), linspace(0, 1, 5 * cells + 1), *depth]
            ),
            materials={"plate": material(52)},
            fixed={"hot": held("y0", 100)},
            convection={"air": {"region": ["x1", "y1"], "coefficient": 750, "ambient_C": 0}},
            sensors={"point": {"at_mm": [600, 200, *[10] * len(depth)]}},
        )
        yield Check("NAFEMS T4: convection", kind, 18.2538, model.steady()["point"][0])


def axisymmetric_steady():
    """A hollow cylinder, heated over part of its bore."""
    band = {"band": lambda r, z: (r < 0.02 + 1e-9) & (z > 0.04) & (z < 0.1)}
    edges = [linspace(0.02, 0.1, 33), linspace(0, 0.14, 57)]
    model = tj.Model(
        mesh=box("triangle6", edges, surfaces=band, axisymmetric=True),
        materials={"body": material(52)},
        heat={"bore": {"region": "band", "flux": 5e5}},
        fixed={"outside": held(["x1", "y0", "y1"], 0)},
        sensors={"point": {"at_mm": [40, 40]}},
    )
    found = model.steady()["point"][0] + 273.15
    yield Check("NAFEMS axisymmetric, steady [K]", "triangle6", 332.9705, found)


def axisymmetric_transient():
    """A solid cylinder whose faces jump to 1000 °C."""

    def towards_end(length, cells):
        return length * np.sin(linspace(0, np.pi / 2, cells + 1))

    edges = [towards_end(0.3, 40), 0.2 + towards_end(0.2, 40)]  # the upper half
    model = tj.Model(
        mesh=box("triangle6", edges, axisymmetric=True),
        initial_temperature_C=0,
        materials={"body": material(52, 7850, 460)},
        fixed={"faces": held(["x1", "y1"], 1000)},
        sensors={"point": {"at_mm": [100, 300]}},
    )
    found = model.simulate(pd.DataFrame({"time_s": [0, 190]}))["point"].iloc[-1]
    yield Check("NAFEMS axisymmetric, transient", "triangle6", 186.485, found)


def two_layers():
    """Two tubes with a contact conductance between them."""
    radii = np.append(linspace(0.027, 0.031, 5), linspace(0.031, 0.06, 25)[1:])
    layers = {"ring": lambda r, z: r < 0.031, "housing": lambda r, z: r > 0.031}
    model = tj.Model(
        mesh=box("quad", [radii, [0, 0.01]], layers, axisymmetric=True),
        materials={"a": material(40, regions="ring"), "b": material(160, regions="housing")},
        heat={"bore": {"region": "x0", "power": 20}},
        contact={"fit": {"regions": ["ring", "housing"], "coefficient": 3000}},
        convection={"air": {"region": "x1", "coefficient": 100, "ambient_C": 20}},
        sensors={
            "bore": {"mean": "x0"},
            "ring side": {"at_mm": [30.9999, 5]},
            "housing side": {"at_mm": [31.0001, 5]},
            "outside": {"mean": "x1"},
        },
    )
    result = model.steady()
    for sensor, exact in zip(model.sensors, [78.887, 77.788, 74.365, 73.052], strict=True):
        yield Check(f"Two layers in contact: {sensor}", "quad", exact, result[sensor][0])


CASES = [nafems_t2, nafems_t3, nafems_t4, axisymmetric_steady, axisymmetric_transient, two_layers]

if __name__ == "__main__":
    print("| Case | Element | Exact | thermojax | Difference [K] |\n|---|---|---|---|---|")
    for case in CASES:
        for name, element, exact, found in case():
            print(f"| {name} | {element} | {exact:.3f} | {found:.3f} | {found - exact:+.3f} |")
