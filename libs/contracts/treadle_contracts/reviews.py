"""What a reviewing model finds, in a claim or in code."""

from typing import Literal

from treadle_contracts.values import Value

Severity = Literal["critical", "major", "minor"]


class ReviewFinding(Value):
    severity: Severity
    finding: str
    suggestion: str
