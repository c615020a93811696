"""RaiSE's patterns, calibrations and sessions, and the velocity that the calibrations show for each story size."""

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

SIZES = ("XS", "S", "M", "L", "XL")
_FEWEST_FOR_SPREAD = 2
_FEWEST_FOR_TREND = 4
# A velocity that has changed by less than this share is steady.
_STEADY = 0.1


def pattern(
    content: str, subtype: str, tags: Iterable[str] | str, source: str | None, today: date, *, foundational: bool
) -> Memory:
    if not subtype.strip():
        raise InvalidInputError("The pattern's type is empty. Use one such as process or technical.")
    memory = _new_record(MemoryType.PATTERN, content, subtype, {"learned_from": source}, today)
    return memory.with_tags([*distinct_tags(tags), PIN_TAG] if foundational else distinct_tags(tags))


def calibration(story: str, name: str | None, details: Fields, today: date) -> Memory:
    estimated, actual = details["estimated_min"], details["actual_min"]
    if actual <= 0 or (estimated is not None and estimated <= 0):
        raise InvalidInputError("Minutes must be above 0.")
    if estimated is not None:
        details = details | {"ratio": round(estimated / actual, 1)}
    content = ": ".join(filter(None, [story.strip(), (name or "").strip()]))
    return _new_record(MemoryType.CALIBRATION, content, "", details, today)


def session(topic: str | None, subtype: str, details: Fields, today: date) -> Memory:
    stories = as_texts(details["stories"])
    details = details | {"outcomes": as_texts(details["outcomes"]), "stories": stories}
    return _new_record(MemoryType.SESSION, topic or " ".join(stories) or f"{subtype} session", subtype, details, today)


def _new_record(memory_type: MemoryType, content: str, subtype: str, details: Fields, today: date) -> Memory:
    return Memory(
        ids.record_id(ID_PREFIXES[memory_type]),
        memory_type,
        content,
        created=today,
        subtype=subtype.strip().lower() or None,
        details=without_empty(details),
    )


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
    ratio = estimated / actual if estimated > 0 and actual > 0 else as_number(calibration.details.get("ratio")) or 0
    return ratio if 0 < ratio < math.inf else None


def story_size(calibration: Memory) -> str:
    return (as_text(calibration.details.get("size")) or "?").upper()


def profiles(calibrations: Sequence[Memory]) -> list[Profile]:
    """One for each size that occurs: the usual sizes from small to large, then any others."""
    by_size = defaultdict(list)
    for calibration in calibrations:
        by_size[story_size(calibration)].append(calibration)
    sizes = [*SIZES, *sorted(by_size.keys() - SIZES)]
    return [_summarize(size, by_size[size]) for size in sizes if size in by_size]


def predict(calibrations: Sequence[Memory], size: str | None, estimate: float) -> Prediction:
    """By the stories of that size, or by all where none of that size had an estimate."""
    size = (size or "").upper()
    profile = _summarize(size, [calibration for calibration in calibrations if story_size(calibration) == size])
    if not profile.median:
        profile = _summarize("all", calibrations)
    if not profile.median:
        raise NotFoundError("No calibration has an estimate yet. Record one with `ralph-mem signal emit-calibration`.")
    spread = None
    if profile.spread:
        slow, fast = profile.spread
        spread = (estimate / fast, estimate / slow)
    return Prediction(estimate / profile.median, spread, profile)


def _summarize(size: str, calibrations: Sequence[Memory]) -> Profile:
    oldest_first = sorted(calibrations, key=attrgetter("age_order"))
    velocities = [velocity for each in oldest_first if (velocity := story_velocity(each))]
    minutes = [actual for each in oldest_first if (actual := as_number(each.details.get("actual_min")))]
    spread = trend = None
    if len(velocities) >= _FEWEST_FOR_SPREAD:
        first, _, third = statistics.quantiles(velocities, n=4, method="inclusive")
        spread = (first, third)
    if len(velocities) >= _FEWEST_FOR_TREND:
        half = len(velocities) // 2
        trend = statistics.median(velocities[-half:]) / statistics.median(velocities[:half])
    return Profile(
        size,
        stories=len(calibrations),
        estimated=len(velocities),
        median=statistics.median(velocities) if velocities else None,
        spread=spread,
        trend=trend,
        median_minutes=statistics.median(minutes) if minutes else None,
    )


def figures(profile: Profile) -> dict[str, str]:
    """The profile as people read it, by heading."""
    trend = "-"
    if profile.trend is not None:
        change = profile.trend - 1
        trend = "steady" if abs(change) < _STEADY else f"{'faster' if change > 0 else 'slower'} ({change:+.0%})"
    return {
        "SIZE": profile.size,
        "COUNT": str(profile.stories),
        "ESTIMATED": str(profile.estimated),
        "MEDIAN": f"{profile.median:.2f}x" if profile.median else "-",
        "SPREAD": f"{profile.spread[0]:.2f}x to {profile.spread[1]:.2f}x" if profile.spread else "-",
        "TREND": trend,
        "MEDIAN TIME": f"{profile.median_minutes:.0f} min" if profile.median_minutes else "-",
    }
