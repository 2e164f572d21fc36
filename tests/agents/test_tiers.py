"""What a planner is told about models, and the tier that the user's effect asks for."""

import pytest

from tutti.agents.tiers import least_tier, rating
from tutti.config.settings import ModelRating, load_config
from tutti.lib.errors import Refusal


def test_the_effect_sets_a_floor():
    floors = [least_tier(effect) for effect in (0, 19, 20, 59, 60, 84, 85, 100)]
    assert floors == ["C0", "C0", "C1", "C1", "C2", "C2", "C3", "C3"]


@pytest.mark.parametrize(
    ("model", "tier"),
    [
        ("opus[1m]", "C3"),
        ("claude-sonnet-4-5", "C2"),
        ("gemini-2.5-flash-lite", "C0"),
        ("gemini-2.5-pro", "C3"),
        ("gpt-5.1-codex-mini", "C1"),
        ("gemini", None),
        ("pro/minimax-m2", None),
    ],
)
def test_a_tier_is_guessed_only_from_a_whole_word_of_the_name(model, tier):
    found = rating(model, {})
    assert (found.tier, found.tier_source) == (tier, tier and "name")


def test_the_users_rating_wins_key_by_key():
    own = {"Opus": ModelRating(tier="C1"), "haiku": ModelRating(speed=0)}
    assert dict(rating("opus", own)) == {"tier": "C1", "tier_source": "user", "speed": 25}
    assert dict(rating("haiku", own)) == {"tier": "C1", "tier_source": "name", "speed": 0}


def test_a_rating_is_read_as_typed_or_refused_with_its_cause(tmp_path):
    (file := tmp_path / "config.yaml").write_text("models:\n  gpt-5.10: {tier: c2}\n")
    assert load_config(file).models == {"gpt-5.10": ModelRating(tier="C2")}
    file.write_text("models:\n  big: {tier: C4}\n")
    with pytest.raises(Refusal, match=r"line 2.*C4.*not allowed"):
        load_config(file)
