"""Which failures a dream learns a mend from."""

from datetime import UTC, datetime

import pytest

from treadle_fabric.patterns.lessons import Call, lessons


@pytest.mark.parametrize(("detail", "taught"), [("schema", ["mend"]), ("not_run", [])])
def test_a_call_that_was_turned_down_before_it_ran_teaches_no_mend(detail, taught):
    worked = Call("second", "turn", "ada", datetime(2030, 1, 1, tzinfo=UTC), "query", {"sql": "SELECT k FROM t"})
    failed = worked._replace(call_id="first", arguments={"sql": "FROM t"}, outcome="hint", detail=detail)
    assert [pattern.kind for pattern in lessons([failed, worked], ())] == taught
