"""Velocity by story size: how estimates have compared with the time that the work took."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ralph_mem.errors import NotFoundError
from ralph_mem.formats.fields import as_number, as_text
from ralph_mem.model.memory import Memory

SIZES = ("XS", "S", "M", "L", "XL")
_FEWEST_FOR_TREND = 4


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


def velocity_of(calibration: Memory) -> float | None:
    """From the minutes where both are there, since RaiSE rounds the stored ratio to one decimal."""
    estimated, actual = (as_number(calibration.details.get(key)) or 0 for key in ("estimated_min", "actual_min"))
    ratio = estimated / actual if estimated > 0 and actual > 0 else as_number(calibration.details.get("ratio"))
    return ratio if ratio and 0 < ratio < float("inf") else None


def size_of(calibration: Memory) -> str:
    return (as_text(calibration.details.get("size")) or "?").upper()


def profiles(calibrations: Sequence[Memory]) -> list[Profile]:
    by_size = defaultdict(list)
    for calibration in calibrations:
        by_size[size_of(calibration)].append(calibration)
    sizes = [size for size in SIZES if size in by_size] + sorted(by_size.keys() - SIZES)
    return [_profile(size, by_size[size]) for size in sizes]


def predict(calibrations: Sequence[Memory], size: str | None, estimate: float) -> Prediction:
    """By the stories of that size, or by all where none of that size had an estimate."""
    same_size = [calibration for calibration in calibrations if size and size_of(calibration) == size.upper()]
    for profile in (_profile((size or "").upper(), same_size), _profile("all", calibrations)):
        if profile.median:
            spread = profile.spread and (estimate / profile.spread[1], estimate / profile.spread[0])
            return Prediction(estimate / profile.median, spread, profile)
    raise NotFoundError("No calibration has an estimate yet. Record one with `ralph-mem signal emit-calibration`.")


def _profile(size: str, calibrations: Sequence[Memory]) -> Profile:
    in_order = sorted(calibrations, key=lambda calibration: calibration.age_order)
    ratios = list(filter(None, map(velocity_of, in_order)))
    minutes = list(filter(None, (as_number(each.details.get("actual_min")) for each in in_order)))
    quartiles = statistics.quantiles(ratios, n=4, method="inclusive") if len(ratios) > 1 else None
    half = len(ratios) // 2
    has_trend = len(ratios) >= _FEWEST_FOR_TREND
    return Profile(
        size,
        stories=len(calibrations),
        estimated=len(ratios),
        median=statistics.median(ratios) if ratios else None,
        spread=(quartiles[0], quartiles[2]) if quartiles else None,
        trend=statistics.median(ratios[-half:]) / statistics.median(ratios[:half]) if has_trend else None,
        median_minutes=statistics.median(minutes) if minutes else None,
    )
