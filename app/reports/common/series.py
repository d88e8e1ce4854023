"""The hours, days, weeks or months of a range, so that a series can show those without sales too."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

MAX_STEPS = 5_000
_STRIDES = {"day": relativedelta(days=1), "week": relativedelta(weeks=1), "month": relativedelta(months=1)}
_STEPS_A_DAY = {"hour": 24, "day": 1, "week": 1 / 7, "month": 1 / 30}


def get_group_start(day: date, step: str) -> date:
    """Get the first day of the day's group."""
    if step == "day":
        return day
    if step == "week":
        return day - timedelta(day.weekday())
    return day.replace(day=1)


def split_into_groups(first: date, last: date, step: str) -> list[tuple[date, date, date]]:
    """List each group's key, and its first and last day within the range."""
    groups = []
    key = get_group_start(first, step)
    while key <= last:
        following = key + _STRIDES[step]
        groups.append((key, max(key, first), min(following - timedelta(days=1), last)))
        key = following
    return groups


def list_keys(first: date, last: date, step: str, zone: ZoneInfo) -> list[str]:
    """List the key of every group from one day to another, or none if there are more than `MAX_STEPS`."""
    if (last - first).days * _STEPS_A_DAY[step] > MAX_STEPS:
        return []
    if step != "hour":
        return [str(key) for key, _, _ in split_into_groups(first, last, step)]
    midnight = datetime.combine(first, time())
    days = (last - first).days + 1
    hours = (midnight + timedelta(hours=offset) for offset in range(days * 24))
    return [f"{hour:%Y-%m-%dT%H:00}" for hour in hours if _exists(hour, zone)]


def _exists(local: datetime, zone: ZoneInfo) -> bool:
    """Tell whether clocks in the zone ever showed this time. They skip an hour in spring."""
    return local.replace(tzinfo=zone).astimezone(UTC).astimezone(zone).replace(tzinfo=None) == local
