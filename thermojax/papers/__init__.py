"""Both papers' pipelines from end to end, with our figures beside theirs.

Neither paper's data is public. So their figures are measured, and all of ours are simulated.
"""

from thermojax.papers.comparison import Comparison
from thermojax.papers.edrive import edrive_paper
from thermojax.papers.engine import engine_paper

__all__ = ["Comparison", "edrive_paper", "engine_paper"]
