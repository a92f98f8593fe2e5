"""How long a run lasts, and the learning rate along it."""

from dataclasses import dataclass

DEFAULT_STEPS = 20_000
WARM_UP_STEPS = 100
WARM_UP_SHARE = 0.05
DECAY_SHARE = 0.4
FINAL_RATE = 0.05


@dataclass(frozen=True)
class TrainingBudget:
    """Totals for the whole run, over all its resumptions. It ends at the first one reached."""

    steps: int | None = None
    minutes: float | None = None

    def spent(self, step: int, seconds: float) -> float:
        shares = [seconds / 60 / self.minutes] if self.minutes else []
        if self.steps or not shares:
            shares.append(step / (self.steps or DEFAULT_STEPS))
        return min(1.0, max(shares))


def rate_factor(step: int, spent: float) -> float:
    """Rise, hold, then fall in a line. Holding lets a finished run take a larger budget."""
    rise = max((step + 1) / WARM_UP_STEPS, spent / WARM_UP_SHARE)
    fall = FINAL_RATE + (1 - FINAL_RATE) * (1 - spent) / DECAY_SHARE
    return min(rise, 1.0, fall)
