"""What a number of paid calls came to."""

from dataclasses import dataclass

from treadle_contracts.spend import Usage
from treadle_contracts.values import Json


@dataclass(frozen=True)
class Tally:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    """Of the calls that have a price. None if none has."""
    unpriced_calls: int = 0
    estimated: bool = False

    def plus(self, usage: Json) -> "Tally":
        """With one more call: the data of a `cost` frame, or the `usage` of an event."""
        call = Usage.model_validate(usage)
        return Tally(
            calls=self.calls + 1,
            input_tokens=self.input_tokens + call.input_tokens,
            output_tokens=self.output_tokens + call.output_tokens,
            cost_usd=self.cost_usd if call.cost_usd is None else (self.cost_usd or 0) + call.cost_usd,
            unpriced_calls=self.unpriced_calls + (call.cost_usd is None),
            estimated=self.estimated or call.estimated,
        )
