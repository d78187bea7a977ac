"""Time zones, for the core, which has no database of them."""

import datetime
import re
import zoneinfo

from latecomer._core import InputError

# Only abbreviations with one meaning; CST, IST and BST have several.
_ZONE_HOURS = {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "WEST": 1, "JST": 9, "AEST": 10, "AEDT": 11}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def zone_offset(zone: str, local_seconds: int) -> int:
    """Return the seconds by which a zone is ahead of UTC, at a time on its own clocks."""
    if zone.upper() in _ZONE_HOURS:
        return _ZONE_HOURS[zone.upper()] * 3600
    if written := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", zone):
        return int(written[1] + "1") * (int(written[2]) * 3600 + int(written[3] or 0) * 60)
    try:
        rules = zoneinfo.ZoneInfo(zone)
    except ValueError, KeyError, OSError:
        raise InputError(
            f'the time zone "{zone[:60]}" is unknown or ambiguous; use a name such as Europe/Berlin'
        ) from None
    local = datetime.datetime(1970, 1, 1, tzinfo=rules) + datetime.timedelta(seconds=local_seconds)
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise InputError(
            f"{local:%Y-%m-%d %H:%M} is ambiguous in {zone}, whose clocks changed then; export times in UTC"
        )
    return int((local.utcoffset() or datetime.timedelta()).total_seconds())
