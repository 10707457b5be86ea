"""Runs a built tool under its contract, and its tests if there are any. Leaves what it found in /run/results."""

import gc
import inspect
import json
import os
import sys
from collections.abc import Callable
from copy import deepcopy
from datetime import date, time
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry

from .failures import located
from .frames import read_frame, write_frame

RESULTS = Path("/run/results")
TABLE = RESULTS / "0.parquet"
MAX_VALUE_BYTES = 900_000
MAX_TESTS = 50
CHECKED_ROWS = 10_000
"""A schema is checked a cell at a time. Postconditions are the way to hold every row to something."""


class Breach(Exception):
    def __init__(self, failure: str, message: str) -> None:
        super().__init__(message)
        self.failure = failure


class PreconditionFailed(Breach):
    def __init__(self, message: str) -> None:
        super().__init__("precondition", message)


class Primitive:
    def __init__(self, contract: dict[str, Any], code: str) -> None:
        self._contract = contract
        self._sources = {"<code>": code}
        self._variables = sys.modules["__main__"].__dict__
        self._variables.update(pd=pd, np=np)
        self.checks: list[dict[str, str]] = []
        self.returned: dict[str, Any] = {}
        """What the last call left for the service."""

    def load(self) -> None:
        exec(compile(self._sources["<code>"], "<code>", "exec"), self._variables)
        if not callable(self._variables.get("run")):
            raise Breach("contract", "The code defines no function `run`.")

    def test(self, test_code: str, tables: dict[str, pd.DataFrame]) -> None:
        self._sources["<tests>"] = test_code
        given = {"__name__": "tests", "run": self.call, "tables": tables, "PreconditionFailed": PreconditionFailed}
        variables = self._variables | given
        exec(compile(test_code, "<tests>", "exec"), variables)
        tests = {name: value for name, value in variables.items() if name.startswith("test_") and callable(value)}
        if not 1 <= len(tests) <= MAX_TESTS:
            raise Breach("contract", f"test_code must define 1 to {MAX_TESTS} functions whose names start with test_.")
        for name, test in tests.items():
            if self.attempt(name[:200], test):
                self.checks.append({"name": name[:200]})

    def call(self, /, *positional: Any, **named: Any) -> Any:
        contract, run = self._contract, self._variables["run"]
        arguments = self._arguments(inspect.signature(run), positional, named)
        for condition in contract["preconditions"]:
            if reason := _unmet(condition, arguments):
                raise PreconditionFailed(f"The precondition {reason}")
        result = run(**{name: _copy(value) for name, value in arguments.items()})
        returned, plain = _returned(result)
        _hold_to(contract, "output_schema", plain)
        for condition in contract["postconditions"]:
            if reason := _unmet(condition, arguments | {"result": result}):
                raise Breach("postcondition", f"The postcondition {reason}")
        self.returned = returned
        return result

    def attempt(self, name: str, action: Callable[[], object]) -> bool:
        """Whether it worked. If not, that is noted as a failed check."""
        try:
            action()
        except Breach as breach:
            self.checks.append({"name": name, "failure": breach.failure, "message": str(breach)[:3000]})
        except BaseException as error:
            self.checks.append({"name": name, "failure": _classify(error), "message": located(error, self._sources)})
        else:
            return True
        return False

    def _arguments(self, signature: inspect.Signature, positional: Any, named: dict[str, Any]) -> dict[str, Any]:
        """With their defaults, so that a condition can name one that the caller left out."""
        given = dict(zip(signature.parameters, positional, strict=False)) | named
        tables = {name: name for name in self._contract["tables"] if name in given}
        _hold_to(self._contract, "input_schema", _plain(given | tables, "input_schema"))
        properties = self._contract["input_schema"]["properties"]
        declared = {name: each["default"] for name, each in properties.items() if "default" in each}
        written = {name: each.default for name, each in signature.parameters.items() if each.default is not each.empty}
        return written | declared | given


def _copy(value: Any) -> Any:
    """The postconditions see the arguments as they came. pandas copies a frame's data only if it is written to."""
    return value.copy(deep=False) if isinstance(value, pd.DataFrame) else deepcopy(value)


def _unmet(condition: str, variables: dict[str, Any]) -> str | None:
    try:
        held = bool(eval(condition, {"pd": pd, "np": np, **variables}))
    except Exception as error:
        return f"`{condition}` raised {type(error).__name__}: {str(error)[:500]}"
    return None if held else f"`{condition}` does not hold."


def _returned(result: Any) -> tuple[dict[str, Any], Any]:
    """What the service is told, and the JSON that the output schema is checked against."""
    if isinstance(result, pd.DataFrame | pd.Series):
        notes: list[str] = []
        write_frame(result, TABLE, notes.append)
        head = next(pq.ParquetFile(TABLE).iter_batches(CHECKED_ROWS), None)
        return {"table": True, "notes": notes[:20]}, _plain(head.to_pylist() if head else [], "output_schema")
    value = _plain(result, "output_schema")
    if len(json.dumps(value)) > MAX_VALUE_BYTES:
        raise Breach("limit", f"The result is over {MAX_VALUE_BYTES:,} bytes as JSON. Only a DataFrame can be larger.")
    return {"value": value}, value


def _plain(value: Any, failure: str) -> Any:
    try:
        return json.loads(json.dumps(value, default=_encode), parse_constant=lambda _: None)
    except (TypeError, ValueError) as error:
        raise Breach(failure, f"A value cannot be written as JSON: {error}") from None


def _encode(value: Any) -> Any:
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value) if Decimal(str(float(value))) == value else str(value)
    raise TypeError(f"it is a {type(value).__name__}")


def _hold_to(contract: dict[str, Any], schema: str, value: Any) -> None:
    if error := best_match(Draft202012Validator(contract[schema], registry=Registry()).iter_errors(value)):
        raise Breach(schema, f"{schema} is not met at {error.json_path}: {error.message[-500:]}")


def _classify(error: BaseException) -> str:
    classes = {SyntaxError: "syntax", ImportError: "missing_library", AssertionError: "assertion", MemoryError: "limit"}
    return next((name for kind, name in classes.items() if isinstance(error, kind)), "exception")


def main() -> None:
    gc.freeze()
    gc.enable()
    process, task = os.getpid(), json.loads(Path("/run/call/primitive.json").read_bytes())
    tables = {name: read_frame(Path(path)) for name, path in task["paths"].items()}
    primitive = Primitive(task["contract"], task["code"])
    if primitive.attempt("code", primitive.load):
        if task["test_code"]:
            copies = {name: _copy(frame) for name, frame in tables.items()}
            primitive.attempt("test_code", partial(primitive.test, task["test_code"], copies))
        if (arguments := task["arguments"]) is not None:
            frames = {name: tables[arguments[name]] for name in task["contract"]["tables"] if name in arguments}
            if primitive.attempt("call", partial(primitive.call, **arguments | frames)):
                primitive.checks.append({"name": "call"})
    if os.getpid() == process:  # The code may have forked.
        report = {"checks": primitive.checks} | ({} if task["test_code"] else primitive.returned)
        (RESULTS / "report.json").write_bytes(json.dumps(report, ensure_ascii=False).encode(errors="replace"))
