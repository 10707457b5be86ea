"""Questions about invented tables, answered as they should be. A small model follows these, not instructions."""

import json

from treadle_contracts.models import AssistantMessage, ChatMessage, RequestedCall, ToolMessage, UserMessage

_BOOKS = """Table books (90 rows), with columns:
- title VARCHAR, such as 'Dune', 'Emma'
- genre VARCHAR, such as 'Crime', 'Poetry'
- page_count BIGINT, such as 412, 96"""

_TRIPS = """Table trips (512 rows), with columns:
- driver VARCHAR, such as 'Ines', 'Omar'
- vehicle VARCHAR, such as 'van', 'bike'
- distance_km DOUBLE, such as 3.5, 12.0"""


def _example(question: str, sql: str, result: str, answer: str) -> tuple[ChatMessage, ...]:
    return (
        UserMessage(text=question),
        AssistantMessage(calls=(RequestedCall(id="", name="query", arguments=json.dumps({"sql": sql})),)),
        ToolMessage(call_id="", text=result),
        AssistantMessage(text=answer),
    )


QUERY_EXAMPLES = (
    UserMessage(text=f"{_BOOKS}\n\nHi"),
    AssistantMessage(text="Hello! Ask me about your table."),
    *_example(
        "Which book has the most pages?",
        "SELECT title, page_count FROM books ORDER BY page_count DESC LIMIT 1",
        "1 row:\ntitle,page_count\nUlysses,730",
        "Ulysses has the most pages, 730.",
    ),
    *_example(
        "What is Emma's genre?",
        "SELECT genre FROM books WHERE title = 'Emma'",
        "1 row:\ngenre\nRomance",
        "Emma's genre is Romance.",
    ),
    *_example(
        "Which genre has the highest average page count?",
        "SELECT genre, AVG(page_count) AS average FROM books GROUP BY genre ORDER BY average DESC LIMIT 1",
        "1 row:\ngenre,average\nCrime,351.2714",
        "Crime has the highest average page count, 351.27.",
    ),
    *_example(
        "How many Poetry books are there?",
        "SELECT COUNT(*) AS count FROM books WHERE genre = 'Poetry'",
        "1 row:\ncount\n17",
        "There are 17 Poetry books.",
    ),
    *_example(
        f"{_TRIPS}\n\nHow many trips are there for each driver?",
        "SELECT driver, COUNT(*) AS count FROM trips GROUP BY driver",
        "3 rows:\ndriver,count\nOmar,260\nInes,190\nKai,62",
        "Omar has 260 trips, Ines has 190 and Kai has 62.",
    ),
    *_example(
        "What is the total distance by van?",
        "SELECT SUM(distance_km) AS total_distance FROM trips WHERE vehicle = 'van'",
        "1 row:\ntotal_distance\n4096.5",
        "The total distance by van is 4096.5 km.",
    ),
)
