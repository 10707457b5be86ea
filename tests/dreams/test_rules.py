"""The formulas, with no server."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from treadle_contracts import dreams as words
from treadle_contracts.effects import Done, Failed
from treadle_contracts.kinds import Folded
from treadle_contracts.threads import Input
from treadle_fabric.dream.rules import DREAM, pending
from treadle_fabric.kits.communities import find_groups
from treadle_fabric.kits.matching import KnownKit, match
from treadle_fabric.patterns.lessons import Call, lessons
from treadle_fabric.relationships.drawing import draw
from treadle_fabric.relationships.schemas import Field, Schema, overlap, schema_affinities
from treadle_fabric.relationships.strength import MAX_DEGREE, stale_at, strength_at
from treadle_fabric.relationships.usage import Use

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def graph(conversations, now=NOW):
    """They are spread over twenty days, and the last is today."""
    uses = [
        Use(NOW - timedelta(days=number % 20), id, f"c{number}", "ada")
        for number, ids in enumerate(reversed(conversations))
        for id in ids
    ]
    return draw([Schema(id, 0, {}) for id in {use.dataset_id for use in uses}], {}, set(), uses, now)


def test_planted_groups_of_every_size_are_found_among_noise_and_bridges():
    chance = random.Random(1)
    groups = [[f"g{number}_{member}" for member in range(4 + number % 7)] for number in range(80)]
    loners = [f"loner{number}" for number in range(200)]
    everything = [id for group in groups for id in group] + loners
    conversations = [[id for id in group if id != absent] for group in groups for absent in (group * 3)[:8]]
    conversations += [chance.sample(everything, 2) for _ in range(500)]
    conversations += [[a[0], b[1]] for a, b in pairwise(groups)] * 3
    chance.shuffle(conversations)
    edges = graph(conversations)
    found = find_groups(edges, NOW)
    assert sorted(map(sorted, found)) == sorted(map(sorted, groups))
    assert find_groups(edges[::-1], NOW) == found


def test_an_edge_halves_in_a_month_and_is_pruned_after_a_hundred_days():
    [edge] = graph([["a", "b"]])
    assert strength_at(edge, NOW + timedelta(days=30)) == 0.5
    assert graph([["a", "b"]], NOW + timedelta(days=99)) == [edge]
    assert graph([["a", "b"]], NOW + timedelta(days=100)) == []
    assert (stale_at(edge) - NOW).days == 99


def test_no_dataset_has_more_than_its_share_of_edges():
    edges = graph([["hub", f"t{number}"] for number in range(300)] + [[f"t{number}" for number in range(300)]])
    assert max(Counter((edge.type, end) for edge in edges for end in edge.key[1:]).values()) == MAX_DEGREE


def test_rare_names_relate_tables_and_values_confirm_or_refute_a_key():
    def schema(table, *fields):
        return Schema.of(table, 0, table, [*fields, Field("name"), Field("created_at")])

    schemas = [
        schema("companies", Field("id", range(40))),
        schema("deals", Field("CompanyID", range(10, 30))),
        schema("foreign", Field("company_id", range(100, 120))),
        schema("unsigned", Field("company_id")),
        *(schema(f"other{number}") for number in range(100)),
    ]
    edges = {(edge.first, edge.second): edge for edge in schema_affinities(schemas, {})}
    assert len(edges) == 6
    assert edges["companies", "deals"][3:] == (1.5, None, (("id", "CompanyID", 1),))
    assert edges["companies", "foreign"][3:] == (0.5, None, ())
    assert edges["companies", "unsigned"].join_keys == (("id", "company_id", None),)


def test_a_small_column_is_compared_with_the_part_of_a_large_one_that_its_signature_covers():
    assert overlap(range(64), range(0, 600, 10)) == 1
    assert overlap(range(64), [1000]) is None


def test_a_kit_follows_its_group_through_a_split_and_back_from_nothing():
    kit = KnownKit(id="k", settled=False, members=set("abcdefg"), kept_out={"h"})
    assert list(match(["abcde", "fghi"], [kit])) == [(kit, list("abcde")), (None, list("fgi"))]
    assert list(match([], [kit])) == [(kit, [])]
    gone = KnownKit(id="k", settled=False, former=set("abc"))
    assert list(match([], [gone])) == []
    assert list(match(["abcd"], [gone])) == [(gone, list("abcd"))]


def test_only_an_endpoint_that_is_known_to_exist_is_told_to_everyone():
    def call(endpoint, *outcome):
        arguments = {"source": "shop", "endpoint": endpoint, "parameters": {"q": "private"}}
        return Call("c", None, "ada", NOW, "call_source", arguments, *outcome)

    calls = [call("items"), call("items", "err", "timeout", "private"), call("typo", "err", "unavailable", "private")]
    assert [(pattern.audience, pattern.text) for pattern in lessons(calls, {("shop", "items")})] == [
        (None, "The endpoint items of the data source shop failed (timeout) on 2030-01-01."),
        ("ada", "The endpoint typo of the data source shop failed (unavailable) on 2030-01-01."),
    ]


def test_a_failed_step_holds_up_no_other_and_the_next_dream_reads_the_same_activity():
    folded = Folded(DREAM.initial)

    def take(body, effect=None):
        nonlocal folded
        received = Input(id=f"d{folded.sequence}", thread=words.dream_thread("t"), at=NOW, body=body, effect=effect)
        folded, commit = DREAM.step(folded, DREAM.input_type(**dict(received)))
        return commit.events[-1].data

    def dream(*outcomes):
        started = take(words.StartDream(plan=words.DreamPlan(until=7, steps=("a", "b"), max_model_calls=0)))
        return started.since, [take(outcome, folded.state.step) for outcome in outcomes][-1].report

    taken = words.DreamStepTaken(changes={}, model_calls=0)
    _, report = dream(Failed.dead_letter(), taken)
    assert (report.status, [step.status for step in report.steps]) == ("failed", ["failed", "completed"])
    take(Done(), *pending(folded.state))
    assert [dream(taken, taken)[0] for _ in "12"] == [0, 7]
    assert pending(folded.state) == {}
