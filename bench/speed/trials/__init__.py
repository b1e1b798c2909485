"""How each command is given real work to do. What stands around a `yield` is not timed."""

from speed.trials import basics, delegation, upkeep
from speed.trials.registry import READING, TRIALS, Steps, Trial

__all__ = ["READING", "TRIALS", "Steps", "Trial", "basics", "delegation", "upkeep"]
