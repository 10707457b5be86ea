"""Questions about invented tables, answered as they should be. A small model follows these, not instructions."""

import json

from treadle_contracts.models import AssistantMessage, ChatMessage, RequestedCall, ToolMessage, UserMessage

_BOOKS = (
    "Table books (90 rows), with columns: title VARCHAR (e.g. 'Dune', 'Emma'), "
    "genre VARCHAR (e.g. 'Crime', 'Poetry'), list_price DOUBLE, page_count BIGINT"
)
_TRIPS = (
    "Table trips (512 rows), with columns: driver VARCHAR (e.g. 'Ines', 'Omar'), "
    "vehicle VARCHAR (e.g. 'van', 'bike'), wait_time_min BIGINT, fuel_used_l DOUBLE, toll_paid DOUBLE"
)
_LAMPS = (
    "Table lamps (48 rows), with columns: brand VARCHAR (e.g. 'Lux', 'Orb'), "
    "room VARCHAR (e.g. 'Hall', 'Study'), shade_width_cm DOUBLE, cord_size_cm DOUBLE"
)


def _example(question: str, sql: str, result: str, answer: str) -> tuple[ChatMessage, ...]:
    return (
        UserMessage(text=question),
        AssistantMessage(calls=(RequestedCall(id="", name="query", arguments=json.dumps({"sql": sql})),)),
        ToolMessage(call_id="", text=result),
        AssistantMessage(text=answer),
    )


QUERY_EXAMPLES = (
    *_example(
        f"{_BOOKS}\n\nWhich book has the most pages?",
        "SELECT title, page_count FROM books ORDER BY page_count DESC LIMIT 1",
        "1 row:\ntitle,page_count\nUlysses,730",
        "Ulysses has the most pages: 730.",
    ),
    *_example(
        "What is the price of Emma?",
        "SELECT list_price FROM books WHERE title = 'Emma'",
        "1 row:\nlist_price\n8.5",
        "The price of Emma is 8.5.",
    ),
    UserMessage(text="Hello"),
    AssistantMessage(text="Hello! Ask me about your table."),
    *_example(
        f"{_TRIPS}\n\nWhich driver has the highest average wait time?",
        "SELECT driver, AVG(wait_time_min) AS average FROM trips GROUP BY driver ORDER BY average DESC LIMIT 1",
        "1 row:\ndriver,average\nKai,11.271428571",
        "Kai has the highest average wait time: 11.27.",
    ),
    *_example(
        "How many trips were made by bike?",
        "SELECT COUNT(*) AS count FROM trips WHERE vehicle = 'bike'",
        "1 row:\ncount\n17",
        "17 trips were made by bike.",
    ),
    *_example(
        f"{_LAMPS}\n\nHow many lamps are there in each room?",
        "SELECT room, COUNT(*) AS count FROM lamps GROUP BY room",
        "3 rows:\nroom,count\nHall,26\nStudy,19\nAttic,3",
        "Hall has 26, Study has 19 and Attic has 3.",
    ),
    *_example(
        f"{_TRIPS}\n\nWhat is the total fuel used by van?",
        "SELECT SUM(fuel_used_l) AS total FROM trips WHERE vehicle = 'van'",
        "1 row:\ntotal\n4096.5",
        "The total fuel used by van is 4096.5.",
    ),
)
