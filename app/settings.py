"""Settings, from the environment or a `.env` file."""

from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.errors import Invalid, describe_validation_error
from app.store.data_dir import DataDir

SecretKey = Annotated[SecretStr, Field(min_length=16)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SALESLEDGER_", env_file=".env", env_ignore_empty=True, extra="ignore", frozen=True
    )

    data_dir: Path = Field(default_factory=lambda: user_data_path("salesledger"))
    clickhouse_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    public_url: str | None = None
    admin_key: SecretKey | None = None
    secret_key: SecretKey | None = None
    max_webhook_bytes: int = Field(default=10 << 20, gt=0)
    max_file_bytes: int = Field(default=1 << 30, gt=0)
    lease_seconds: float = Field(default=20, gt=0)
    sweep_seconds: float = Field(default=5, gt=0)

    @property
    def is_scaled(self) -> bool:
        """Tell whether any number of processes can share the data. Otherwise one process has it to itself."""
        return bool(self.clickhouse_url and self.redis_url)

    @field_validator("data_dir")
    @classmethod
    def _make_absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("public_url")
    @classmethod
    def _check_public_url(cls, url: str | None) -> str | None:
        if url and not (url.startswith(("http://", "https://")) and _is_well_formed(url)):
            raise ValueError("it must look like https://ledger.example.com")
        return url and url.rstrip("/")

    @field_validator("clickhouse_url", "redis_url")
    @classmethod
    def _check_url(cls, url: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        schemes = ("redis://", "rediss://") if info.field_name == "redis_url" else ("http://", "https://")
        if url and not url.get_secret_value().startswith(schemes):
            raise ValueError(f"it must start with {' or '.join(schemes)}")
        if url and not _is_well_formed(url.get_secret_value()):
            raise ValueError(
                "it must look like scheme://user:password@host:port/database. "
                "In a password, write / as %2F, ? as %3F, # as %23, [ as %5B and ] as %5D"
            )
        return url

    @model_validator(mode="after")
    def _require_keys_with_server(self) -> Self:
        if self.clickhouse_url and not (self.admin_key and self.secret_key):
            raise ValueError(
                "a ClickHouse server needs SALESLEDGER_ADMIN_KEY and SALESLEDGER_SECRET_KEY, the same in every "
                "process. Make each with: openssl rand -hex 32"
            )
        return self

    @model_validator(mode="after")
    def _require_redis_with_server(self) -> Self:
        if self.clickhouse_url and not self.redis_url:
            raise ValueError(
                "a ClickHouse server needs SALESLEDGER_REDIS_URL too, the same in every process, so that two of them "
                "never write to one connector at once. Set it, and run `salesledger worker` beside `salesledger serve`"
            )
        return self


def _is_well_formed(url: str) -> bool:
    """Check that a URL has a host and a port that parse.

    A bare / ? or # in a password ends the address early. The user's name would be taken for the host, and the rest of
    the password would be sent there, or quoted in an error.
    """
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return False
    option_names = "".join(option.partition("=")[0] for option in parts.query.split("&"))
    is_cut_short = "@" in parts.path + option_names + parts.fragment
    return bool(parts.hostname) and port != 0 and not is_cut_short


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        # The error's own text would quote the value, which may be a key.
        first = error.errors()[0]
        name = f"SALESLEDGER_{first['loc'][0]}".upper() if first["loc"] else "A setting"
        raise Invalid(f"{name} needs changing: {describe_validation_error(first)}.") from None


def load_admin_key(settings: Settings) -> str:
    if settings.admin_key:
        return settings.admin_key.get_secret_value()
    return DataDir(settings.data_dir).read_or_create_key("admin_key")
