"""How hard a task a model can take, and how quick it is. No I/O."""

import re
from collections.abc import Mapping
from typing import Literal

from tutti.config.settings import ModelRating, Tier
from tutti.lib.model import Model

_LEAST_FROM_EFFECT: dict[int, Tier] = {85: "C3", 60: "C2", 20: "C1", 0: "C0"}

_BY_SIZE_WORD: dict[str, ModelRating] = {
    "nano lite": ModelRating(tier="C0", speed=90),
    "haiku mini flash spark": ModelRating(tier="C1", speed=75),
    "sonnet": ModelRating(tier="C2", speed=50),
    "opus pro max": ModelRating(tier="C3", speed=25),
}
"""Vendors keep these words from one version to the next. The smallest in a name counts."""


class Rating(Model):
    """A model's tier and speed. What neither the user nor its name tells is absent."""

    tier: Tier | None
    tier_source: Literal["user", "name"] | None
    speed: int | None


def least_tier(effect: int) -> Tier:
    return next(tier for start, tier in _LEAST_FROM_EFFECT.items() if effect >= start)


def rating(model: str, by_user: Mapping[str, ModelRating]) -> Rating:
    words = re.findall("[a-z]+", model.lower().rpartition("/")[2])
    fitting = (each for sizes, each in _BY_SIZE_WORD.items() if set(sizes.split()) & set(words))
    guess = next(fitting, ModelRating())
    alike = (each for id, each in by_user.items() if id.lower() == model.lower())
    own = by_user.get(model) or next(alike, ModelRating())
    return Rating(
        tier=own.tier or guess.tier,
        tier_source="user" if own.tier else "name" if guess.tier else None,
        speed=guess.speed if own.speed is None else own.speed,
    )
