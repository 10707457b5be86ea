"""When expressions fall due."""

from datetime import datetime

import pytest

from treadle_contracts.problems import Refused
from treadle_turns.schedules.cron import next_due


def due_times(cron, after, count, zone="America/New_York"):
    moment, found = datetime.fromisoformat(f"{after}Z"), []
    for _ in range(count):
        moment = next_due(cron, zone, moment)
        found.append(f"{moment:%m-%d %H:%M:%S}".removesuffix(":00"))
    return found


# In New York in 2027, 02:00 to 03:00 is skipped on 14 March, and 01:00 to 02:00 is repeated on 7 November.
@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("30 2 * * *", "2027-03-13T00:00", ["03-13 07:30", "03-14 07:00", "03-15 06:30"]),
        ("0,30 2 * * *", "2027-03-14T00:00", ["03-14 07:00", "03-15 06:00"]),
        ("15 30 2 * * *", "2027-03-14T00:00", ["03-14 07:00:15", "03-15 06:30:15"]),
        ("30 * * * *", "2027-03-14T06:00", ["03-14 06:30", "03-14 07:30"]),
        ("30 1 * * *", "2027-11-07T00:00", ["11-07 05:30", "11-08 06:30"]),
        ("15 30 1 * * *", "2027-11-07T00:00", ["11-07 05:30:15", "11-08 06:30:15"]),
        ("30 1 * * *", "2027-11-07T06:10", ["11-08 06:30"]),
        ("30 * * * *", "2027-11-07T05:00", ["11-07 05:30", "11-07 06:30", "11-07 07:30"]),
        ("0 9 * Jan sat-SUN", "2027-01-01T00:00", ["01-02 14:00", "01-03 14:00", "01-09 14:00"]),
        ("0 9 * * sun-sun", "2027-01-01T00:00", ["01-03 14:00", "01-10 14:00"]),
        ("0 9 * * mon#2", "2027-01-01T00:00", ["01-11 14:00"]),
        ("0 0 29 feb *", "2027-01-01T00:00", ["02-29 05:00"]),
        ("*/20 * * * * *", "2027-01-01T00:00:20.5", ["01-01 00:00:40", "01-01 00:01", "01-01 00:01:20"]),
    ],
)
def test_due_times(cron, after, expected):
    assert due_times(cron, after, len(expected)) == expected


@pytest.mark.parametrize(
    "cron", ["0 0 30 feb *", "0 0 */20 * mon#2", "* * * *", "61 * * * *", "*/0 * * * *", "0 9 * * funday", "* * * * ²L"]
)
def test_an_expression_that_is_wrong_or_never_due_is_refused(cron):
    with pytest.raises(Refused, match="cron expression"):
        due_times(cron, "2027-01-01T00:00", 1)


@pytest.mark.parametrize(
    ("zone", "offered"), [("asia/tokyo", "Asia/Tokyo"), ("../zones", "IANA"), ("localtime", "IANA")]
)
def test_an_unknown_zone_is_refused(zone, offered):
    with pytest.raises(Refused, match=offered):
        due_times("* * * * *", "2027-01-01T00:00", 1, zone)
