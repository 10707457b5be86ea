"""When a cron expression next falls due."""

import re
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from treadle_contracts.problems import Refused

_FORM = "Give minute, hour, day of month, month and day of week, such as '0 9 * * mon-fri'. Seconds may come first."


def next_due(cron: str, time_zone: str, after: datetime) -> datetime:
    """The first due time that is later than `after`, in UTC. Raises `Refused` if there is none."""
    # cronsim reads SUN as 0, which would make SAT-SUN run backwards.
    fields = re.sub(r"(?<!SUN)(?<!0)-SUN", "-7", cron.upper()).split()
    start = (after - timedelta(minutes=1)).astimezone(_zone(time_zone))
    try:
        seconds = sorted(CronSim(" ".join(fields), start).seconds)
        # cronsim makes up for changes of the clock only in five fields, so it is asked for the minutes alone.
        for minute in CronSim(" ".join(fields[-5:]), start):
            for second in seconds:
                if (due_at := minute.astimezone(UTC) + timedelta(seconds=second)) > after:
                    return due_at
    except CronSimError as error:
        raise Refused(422, "invalid_cron", f"{error} in the cron expression {cron!r}. {_FORM}") from error
    raise Refused(422, "invalid_cron", f"The cron expression {cron!r} never falls due. Check its days and months.")


@cache
def _zone(name: str) -> ZoneInfo:
    """From the tzdata package and not from the system, so that every replica has the same rules."""
    known = {zone.lower(): zone for zone in files("tzdata").joinpath("zones").read_text().split()}
    if name not in known.values():
        [likeliest] = get_close_matches(name.lower(), known, n=1) or ["europe/paris"]
        detail = f"There is no time zone {name!r}. Give an IANA name, such as {known[likeliest]!r}."
        raise Refused(422, "unknown_time_zone", detail)
    with files("tzdata").joinpath(f"zoneinfo/{name}").open("rb") as rules:
        return ZoneInfo.from_file(rules, key=name)
