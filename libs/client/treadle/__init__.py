"""The Treadle SDK. docs/sdk.md is its manual."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from treadle.sdk import AwaitingApproval, Choices, Client, Context, Err, Frame, Hint, Ok, TreadleError, Turn, tool
else:

    def __getattr__(name: str) -> object:
        # Every service process imports this package on its way to `treadle serve`, and needs no HTTP client.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from treadle import sdk

        return getattr(sdk, name)


__all__ = [
    "AwaitingApproval",
    "Choices",
    "Client",
    "Context",
    "Err",
    "Frame",
    "Hint",
    "Ok",
    "TreadleError",
    "Turn",
    "tool",
]
