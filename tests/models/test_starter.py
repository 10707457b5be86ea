"""The real starter model, through `treadle up`. No prompt was tuned on these tables or questions."""

import os
import re
from importlib import resources
from pathlib import Path

import pytest

from treadle import Client
from treadle.demo.stack import running_stack
from treadle.demo.story import QUESTION
from treadle.terminal.answers import Answer

pytestmark = [pytest.mark.model, pytest.mark.timeout(1800)]

TABLES = Path(__file__).parent / "tables"
FLOOR = 4  # One under the score in docs/models.md: another CPU rounds differently, and may flip an answer.
QUESTIONS = [
    ("orders.csv", "How many orders went to Lisbon?", [4]),
    ("orders.csv", "What is the total quantity?", [37]),
    ("orders.csv", "What is the highest unit price?", [80]),
    ("weather.csv", "Which station has the highest average rainfall?", ["Summit"]),
    ("weather.csv", "What is the lowest temperature?", [-8]),
    ("weather.csv", "What is the total rainfall in July?", [145]),
    ("players.csv", "Who scored the most goals?", ["Luca"]),
    ("players.csv", "Which team does Mina play for?", ["Herons"]),
    ("players.csv", "How many players scored more than 10 goals?", [3]),
    ("players.csv", "What is the average number of goals for the Otters?", [8]),
]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TREADLE_MODEL")}
    with running_stack(tmp_path_factory.mktemp("starter"), environment=environment) as stack:
        yield stack


async def ask(stack, file: Path, question: str) -> Answer:
    async with Client(stack.url, stack.key) as client:
        conversation = await client.conversations.create()
        await client.datasets.upload(file, conversation_id=conversation.id)
        turn = await client.conversations.send(conversation.id, question)
        answer = Answer(conversation.id, turn.id)
        async for frame in turn.frames():
            answer.take(frame)
    print(f"\n{question}", *(call["arguments"] for call in answer.tool_calls), answer.text, sep="\n  ")
    return answer


def is_right(answer: Answer, expected: list[str | float]) -> bool:
    """It ran a tool, and its words hold every expected name and, to within rounding, every expected number."""
    numbers = [float(found.replace(",", "")) for found in re.findall(r"-?\d[\d,]*(?:\.\d+)?", answer.text)]
    return bool(answer.tool_calls) and all(
        value in answer.text if isinstance(value, str) else pytest.approx(value, rel=1e-3) in numbers
        for value in expected
    )


async def test_the_starter_answers_the_demos_question(stack):
    with resources.as_file(resources.files("treadle.demo") / "penguins.csv") as penguins:
        answer = await ask(stack, penguins, QUESTION)

    assert is_right(answer, ["Adelie", 3700.7, "Chinstrap", 3733.1, "Gentoo", 5076.0])


async def test_the_starter_answers_simple_questions_about_one_table(stack):
    answers = [await ask(stack, TABLES / file, question) for file, question, _ in QUESTIONS]

    wrong = [asked[1] for asked, answer in zip(QUESTIONS, answers, strict=True) if not is_right(answer, asked[2])]
    score = len(QUESTIONS) - len(wrong)
    print(f"\nScore: {score} of {len(QUESTIONS)}", *(f"Wrong: {question}" for question in wrong), sep="\n")
    assert [answer.shortfall for answer in answers] == [None] * len(QUESTIONS)
    assert score >= FLOOR
