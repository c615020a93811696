"""Making RaiSE's three kinds of record.

Velocity by story size: how estimates have compared with the time that the work took.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from ralph_mem.formats.fields import Fields, as_number, as_text, as_texts, without_empty
from ralph_mem.formats.jsonl.records import ID_PREFIXES
from ralph_mem.model import ids
from ralph_mem.model.errors import InvalidInputError, NotFoundError
from ralph_mem.model.memory import PIN_TAG, Memory, MemoryType, distinct_tags


def pattern(
    content: str, subtype: str, tags: Iterable[str] | str, source: str | None, today: date, *, foundational: bool
) -> Memory:
    if not subtype.strip():
        raise InvalidInputError("The pattern's type is empty. Use one such as process or technical.")
    all_tags = list(distinct_tags(tags))
    if foundational:
        all_tags.append(PIN_TAG)
    memory = _record(MemoryType.PATTERN, content, subtype, {"learned_from": source}, today)
    return memory.with_tags(all_tags)


def calibration(story: str, name: str | None, details: Fields, today: date) -> Memory:
    estimated = details["estimated_min"]
    actual = details["actual_min"]
    if actual <= 0 or (estimated is not None and estimated <= 0):
        raise InvalidInputError("Minutes must be above 0.")
    if estimated is not None:
        details = details | {"ratio": round(estimated / actual, 1)}
    parts = [story.strip(), (name or "").strip()]
    content = ": ".join(part for part in parts if part)
    return _record(MemoryType.CALIBRATION, content, "", details, today)


def session(topic: str | None, subtype: str, details: Fields, today: date) -> Memory:
    stories = as_texts(details["stories"])
    details = details | {"outcomes": as_texts(details["outcomes"]), "stories": stories}
    topic = topic or " ".join(stories) or f"{subtype} session"
    return _record(MemoryType.SESSION, topic, subtype, details, today)


def _record(memory_type: MemoryType, content: str, subtype: str, details: Fields, today: date) -> Memory:
    return Memory(
        ids.record_id(ID_PREFIXES[memory_type]),
        memory_type,
        content,
        created=today,
        subtype=subtype.strip().lower() or None,
        details=without_empty(details),
    )


SIZES = ("XS", "S", "M", "L", "XL")
_FEWEST_FOR_SPREAD = 2
_FEWEST_FOR_TREND = 4
# A velocity that has changed by less than this share is steady.
_STEADY = 0.1


class Profile(NamedTuple):
    """Velocity is estimated over actual time, so above 1 is faster than estimated."""

    size: str
    #: The stories of this size, and how many of them had an estimate.
    stories: int
    estimated: int
    median: float | None
    #: The first and third quartile.
    spread: tuple[float, float] | None
    #: The later half's median over the earlier half's.
    trend: float | None
    median_minutes: float | None


class Prediction(NamedTuple):
    minutes: float
    #: The minutes at the third and first quartile of velocity.
    spread: tuple[float, float] | None
    profile: Profile


def story_velocity(calibration: Memory) -> float | None:
    """From the minutes where both are there, since RaiSE rounds the stored ratio to one decimal."""
    estimated = as_number(calibration.details.get("estimated_min")) or 0
    actual = as_number(calibration.details.get("actual_min")) or 0
    if estimated > 0 and actual > 0:
        ratio = estimated / actual
    else:
        ratio = as_number(calibration.details.get("ratio")) or 0
    if 0 < ratio < math.inf:
        return ratio
    return None


def story_size(calibration: Memory) -> str:
    return (as_text(calibration.details.get("size")) or "?").upper()


def profiles(calibrations: Sequence[Memory]) -> list[Profile]:
    """One for each size that occurs: the usual sizes from small to large, then any others."""
    by_size = defaultdict(list)
    for calibration in calibrations:
        by_size[story_size(calibration)].append(calibration)
    usual_sizes = [size for size in SIZES if size in by_size]
    other_sizes = sorted(by_size.keys() - SIZES)
    return [_profile(size, by_size[size]) for size in usual_sizes + other_sizes]


def predict(calibrations: Sequence[Memory], size: str | None, estimate: float) -> Prediction:
    """By the stories of that size, or by all where none of that size had an estimate."""
    size = (size or "").upper()
    profile = _profile(size, [calibration for calibration in calibrations if story_size(calibration) == size])
    if not profile.median:
        profile = _profile("all", calibrations)
    if not profile.median:
        raise NotFoundError("No calibration has an estimate yet. Record one with `ralph-mem signal emit-calibration`.")
    spread = None
    if profile.spread:
        slow, fast = profile.spread
        spread = (estimate / fast, estimate / slow)
    return Prediction(estimate / profile.median, spread, profile)


def figures(profile: Profile) -> dict[str, str]:
    """The profile as people read it, by heading."""
    row = {
        "SIZE": profile.size,
        "COUNT": str(profile.stories),
        "ESTIMATED": str(profile.estimated),
        "MEDIAN": "-",
        "SPREAD": "-",
        "TREND": _trend_text(profile.trend),
        "MEDIAN TIME": "-",
    }
    if profile.median:
        row["MEDIAN"] = f"{profile.median:.2f}x"
    if profile.spread:
        low, high = profile.spread
        row["SPREAD"] = f"{low:.2f}x to {high:.2f}x"
    if profile.median_minutes:
        row["MEDIAN TIME"] = f"{profile.median_minutes:.0f} min"
    return row


def _trend_text(ratio: float | None) -> str:
    if ratio is None:
        return "-"
    change = ratio - 1
    if abs(change) < _STEADY:
        return "steady"
    if change > 0:
        return f"faster ({change:+.0%})"
    return f"slower ({change:+.0%})"


def _profile(size: str, calibrations: Sequence[Memory]) -> Profile:
    velocities = []
    minutes = []
    for calibration in sorted(calibrations, key=attrgetter("age_order")):
        velocity = story_velocity(calibration)
        if velocity:
            velocities.append(velocity)
        actual = as_number(calibration.details.get("actual_min"))
        if actual:
            minutes.append(actual)
    return Profile(
        size,
        stories=len(calibrations),
        estimated=len(velocities),
        median=_median(velocities),
        spread=_outer_quartiles(velocities),
        trend=_trend(velocities),
        median_minutes=_median(minutes),
    )


def _median(values: list[float]) -> float | None:
    if not values:
        return None
    return statistics.median(values)


def _outer_quartiles(values: list[float]) -> tuple[float, float] | None:
    if len(values) < _FEWEST_FOR_SPREAD:
        return None
    first, _, third = statistics.quantiles(values, n=4, method="inclusive")
    return first, third


def _trend(oldest_first: list[float]) -> float | None:
    if len(oldest_first) < _FEWEST_FOR_TREND:
        return None
    half = len(oldest_first) // 2
    return statistics.median(oldest_first[-half:]) / statistics.median(oldest_first[:half])
