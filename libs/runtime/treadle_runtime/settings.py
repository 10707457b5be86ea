"""One set of settings for every service, from `treadle.yaml` and `TREADLE_*` variables (which win)."""

import difflib
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

logger = logging.getLogger(__name__)

_READ_ELSEWHERE = {"api_key", "cache", "config", "fixtures", "test_stack", "url"}


def _url(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        if not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
            raise ValueError(f"must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
        return url

    return AfterValidator(check)


Port = Annotated[int, Field(ge=0, le=65535)]


class Settings(BaseSettings):
    """docs/settings.md describes each one."""

    model_config = SettingsConfigDict(env_prefix="TREADLE_", env_ignore_empty=True, frozen=True)

    nats_url: Annotated[str, _url("nats", "tls")] | None = Field(None, repr=False)
    postgres_url: Annotated[str, _url("postgresql", "postgres")] | None = Field(None, repr=False)
    redis_url: Annotated[str, _url("redis", "rediss")] | None = Field(None, repr=False)
    prefix: str = Field("treadle", pattern=r"^[a-z][a-z0-9]{0,31}$")
    stream_replicas: int = Field(1, ge=1, le=5)

    host: str = "127.0.0.1"
    port: Port = 8420
    health_port: Port = 0
    admin_key: Annotated[SecretStr, Field(min_length=16)] | None = None
    max_body_bytes: PositiveInt = 4 * 2**20
    max_upload_bytes: PositiveInt = 2 * 2**30

    model: str | None = Field(None, pattern=r"^[^/\s]+/.+$")
    model_url: Annotated[str, _url("http", "https")] | None = None
    model_secret: str | None = Field(None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    model_tool_calling: Literal["native", "constrained"] | None = None
    model_timeout_seconds: PositiveFloat = 120
    model_retries: NonNegativeInt = 3
    model_slots: PositiveInt = 1024
    max_steps: PositiveInt = 25

    work_dir: Path | None = None
    tool_slots: PositiveInt = 16
    query_timeout_seconds: PositiveFloat = 30
    query_memory_mb: PositiveInt = 512
    query_max_rows: PositiveInt = 1000

    ack_wait_seconds: PositiveFloat = 3
    sweep_seconds: PositiveFloat = 10
    drain_seconds: PositiveFloat = 20
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    crash_at: str | None = Field(None, pattern=r"^[a-z_.]+(:[1-9][0-9]*)?$")

    def required(self, name: Literal["nats_url", "postgres_url"]) -> str:
        url: str | None = getattr(self, name)
        if url is None:
            raise SettingsError([f"{name} (TREADLE_{name.upper()}): must be set, unless `treadle up` runs the service"])
        return url

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


class SettingsError(Exception):
    def __init__(self, mistakes: Iterable[str]) -> None:
        super().__init__("\n  ".join(["Treadle cannot start with these settings:", *mistakes]))


def load_settings(config: Path | None = None) -> Settings:
    """Read `config`, else the file that `TREADLE_CONFIG` names, else `./treadle.yaml` if there is one.

    Raises a `SettingsError` that names every mistake, and quotes no value, since values may be secret.
    """
    named = config or os.environ.get("TREADLE_CONFIG")
    path = Path(named or "treadle.yaml")
    written = _read(path) if named or path.exists() else {}
    mistakes = list(_misspelt_variables())
    try:
        settings = Settings(**written)
    except ValidationError as error:
        for found in error.errors():
            name = ".".join(map(str, found["loc"]))
            if found["type"] == "extra_forbidden":
                mistakes.append(f"{name}: no such setting in {path}{_suggestion(name)}")
            else:
                mistakes.append(f"{name} (TREADLE_{name.upper()}): {found['msg'].removeprefix('Value error, ')}")
    if mistakes:
        raise SettingsError(mistakes)
    return settings


def _read(path: Path) -> dict[str, Any]:
    try:
        written = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise SettingsError([f"{path}: {error}"]) from error
    if not isinstance(written, dict):
        raise SettingsError([f"{path}: expected lines of `name: value`"])
    return {str(name): value for name, value in written.items()}


def _misspelt_variables() -> Iterator[str]:
    # Kubernetes and shells set TREADLE_ variables of their own, so only a near miss stops the start.
    for variable in os.environ:
        name = variable.removeprefix("TREADLE_").lower()
        if not variable.startswith("TREADLE_") or name in Settings.model_fields or name in _READ_ELSEWHERE:
            continue
        if suggestion := _suggestion(name):
            yield f"{variable}: no such setting{suggestion}"
        else:
            logger.warning("%s is not a Treadle setting and is ignored", variable)


def _suggestion(name: str) -> str:
    close = difflib.get_close_matches(name, Settings.model_fields, n=1, cutoff=0.8)
    return f"; did you mean {close[0]}?" if close else ""
