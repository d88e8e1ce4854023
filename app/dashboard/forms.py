"""Forms for settings: their fields, and turning what was typed into the changes that the API takes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from app.dashboard import formatting
from app.errors import Invalid, describe_validation_error
from app.ledger.accounts import Connector
from app.routers.vendors import VendorReply

ModelT = TypeVar("ModelT", bound=BaseModel)

_ROLES = (("revenue", "Count its sales"), ("evidence", "Keep them only to compare"))
_YES_OR_NO = (("true", "Yes"), ("false", "No"))


class FormField(NamedTuple):
    name: str
    label: str
    value: str = ""
    kind: str = "text"
    """`text` or `secret`. For a list, `lines` or `secret lines`."""
    choices: Sequence[tuple[str, str]] = ()
    hint: str = ""
    is_stored: bool = False
    """Of a secret, which is never shown."""
    is_main: bool = True


def validate_form(shape: type[ModelT], values: Mapping[str, Any]) -> ModelT:
    """Check typed values as the API would. The error names the field as the form does, and never quotes it."""
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = next(part for part in reversed(first["loc"]) if isinstance(part, str))
        label = formatting.name_setting(name)
        raise Invalid(f"“{label}” cannot be used as it is. {describe_validation_error(first)}.") from None


def keep_typed(fields: Sequence[FormField], form: Mapping[str, str]) -> list[FormField]:
    """Put back what was typed into a form that was refused, secrets aside."""
    return [field if "secret" in field.kind else field._replace(value=form.get(field.name, "")) for field in fields]


def list_connector_fields(vendor: VendorReply, stored: Connector | None) -> Iterator[FormField]:
    """List the fields of a connector's form, from what its vendor declares."""
    credentials = stored.secrets.credentials if stored else {}
    for name in vendor.credentials:
        yield _build_field(f"credentials.{name}", kind="secret", is_stored=name in credentials)
    if "webhook" in vendor.feeds:
        yield _build_field("webhook_secret", kind="secret", is_stored=bool(stored and stored.secrets.webhook_secret))
    if vendor.kind != "metrics":
        is_stated = stored is not None and stored.role_is_stated
        roles = _ROLES if is_stated else (("", "Decide from the other connectors"), *_ROLES)
        hint = "If another connector holds the same orders, count only one of them."
        yield _build_field("role", stored.role if stored and is_stated else "", choices=roles, hint=hint)
    hint = f"Of times without an offset. Blank for {vendor.timezone or 'that of the client'}."
    yield _build_field("timezone", stored and stored.timezone, hint=hint)
    if "pull" in vendor.feeds:
        hint = "Only where the vendor's steps ask for it. The credentials are sent there."
        yield _build_field("base_url", stored and stored.base_url, hint=hint, is_main=False)
        yield _build_field("pull_every", stored and stored.pull_every, hint="0 for never.", is_main=False)
    for name, schema in vendor.options["properties"].items():
        yield _build_option_field(name, schema, stored.options.get(name) if stored else None)


def read_connector_form(vendor: VendorReply, form: Mapping[str, str], stored: Connector | None) -> dict[str, Any]:
    """Read a connector's form as the body of a PUT. A blank secret is kept, and any other blank is the default."""
    typed = {name: value.strip() for name, value in form.items()}

    def read_secrets(prefix: str, names: Sequence[str]) -> dict[str, str | None]:
        removed = {name: None for name in names if f"remove.{prefix}{name}" in typed}
        return removed | {name: typed[prefix + name] for name in names if typed.get(prefix + name)}

    # An option that was not touched is left out. A stored empty list looks blank, and must not become the default.
    shown = {field.name: field.value for field in list_connector_fields(vendor, stored)}
    options = {}
    for name, schema in vendor.options["properties"].items():
        text = typed.get(f"options.{name}", "")
        if text.splitlines() != shown[f"options.{name}"].splitlines():
            options[name] = _parse_option(schema, text)
    return {
        "vendor": vendor.name,
        "credentials": read_secrets("credentials.", vendor.credentials),
        **read_secrets("", ["webhook_secret"]),
        **{name: typed[name] for name in ("role", "pull_every") if typed.get(name)},
        **{name: typed.get(name) or None for name in ("timezone", "base_url")},
        "options": options,
    }


def _build_field(name: str, value: object = None, **more: Any) -> FormField:
    label = formatting.name_setting(name.rpartition(".")[2])
    text = "" if value is None else str(value)
    return FormField(name, label, text, **more)


def _build_option_field(name: str, schema: Mapping[str, Any], value: Any) -> FormField:
    field = _build_field(f"options.{name}", value, is_main=False)
    default = schema.get("default")
    match schema.get("type"):
        case "array":
            usual = f" Blank for: {', '.join(default)}." if default else ""
            return field._replace(kind="lines", value="\n".join(value or ()), hint=f"One on each line.{usual}")
        case "object":
            lines = "\n".join(f"{key}={item}" for key, item in (value or {}).items())
            return field._replace(kind="lines", value=lines, hint="One KEY=VALUE on each line.")
        case "boolean":
            usual = f"Default: {'yes' if default else 'no'}"
            return field._replace(value=field.value.lower(), choices=(("", usual), *_YES_OR_NO))
    if "enum" in schema:
        return field._replace(choices=(("", f"Default: {default}"), *((choice, choice) for choice in schema["enum"])))
    return field._replace(hint=f"Blank for {default}." if default else "")


def _parse_option(schema: Mapping[str, Any], text: str) -> Any:
    if not text:
        return None
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    match schema.get("type"):
        case "array":
            return lines
        case "object":
            return {key.strip(): item.strip() for key, _, item in (line.partition("=") for line in lines)}
        case "boolean":
            return text == "true"
    return text
