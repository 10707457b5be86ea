"""A scripted model that reads batches of rows."""

import json

from treadle.testing import Call, Reply


def items(request):
    return [json.loads(line) for line in request["messages"][1]["content"].split("\n")]


def texts(requests):
    return [item["text"] for request in requests if "tools" not in request for item in items(request)]


def parity(text):
    return {"label": ["even", "odd"][int(text) % 2]}


def answer(request, values=parity, spoil=lambda rows: rows, **options):
    rows = [{"row": item["row"], "values": values(item["text"])} for item in items(request)]
    return Reply(json.dumps({"rows": spoil(rows)}), **options)


def numbers(count):
    return {"data": f"SELECT n FROM range({count}) AS t(n)", "columns": ["n"], "labels": ["even", "odd"]}


def classifying(count, read=answer):
    """A turn that calls `classify`, and then repeats its result."""

    def script(request):
        if "tools" not in request:
            return read(request)
        last = request["messages"][-1]
        return Reply(last["content"]) if last["role"] == "tool" else Reply(calls=[Call("classify", numbers(count))])

    return script


def warned(result):
    return " ".join(f"{warning['code']}: {warning['message']}" for warning in result["warnings"])
