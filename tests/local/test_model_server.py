import json

import httpx
import pytest

from treadle_local.models import running_model

pytestmark = [pytest.mark.model, pytest.mark.timeout(900)]


def test_the_converted_starter_makes_sense_and_keeps_to_a_schema(tmp_path):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    request = {
        "messages": [{"role": "user", "content": "Which city is the capital of Italy?"}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
        "temperature": 0,
        "max_tokens": 100,
    }
    with running_model(tmp_path) as url:
        answer = httpx.post(f"{url}/chat/completions", json=request, timeout=120).raise_for_status().json()

    assert "Rome" in json.loads(answer["choices"][0]["message"]["content"])["city"]
