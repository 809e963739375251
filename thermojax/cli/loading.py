"""A model from a command's arguments."""

from pathlib import Path
from typing import TYPE_CHECKING

from thermojax.cli.log_options import with_columns
from thermojax.cli.startup import set_up_jax

if TYPE_CHECKING:
    from thermojax.core.model import Model


def load_model(
    case: Path,
    mesh: Path | None = None,
    holes: str | None = None,
    device: str = "cpu",
    columns: Path | None = None,
) -> "Model":
    set_up_jax(device)
    from thermojax.case.case import Case
    from thermojax.core.model import Model

    loaded = with_columns(Case.load(case), columns)
    return Model(loaded.with_settings({"log.holes": holes} if holes else {}), mesh=mesh)
