"""The OpenAPI document. Clients are generated from it, so a schema keeps its name when its class is renamed."""

import json
from typing import Any

from fastapi import FastAPI

SCHEMA_NAMES = {
    "AbsentAction": "Absent",
    "ClassificationMethod": "Method",
    "Completeness": "Detail",
    "TimestampTrust": "Trust",
    "TransactionClass": "Class",
}
"""The published name of each class that has another in the code."""


def use_published_names(app: FastAPI) -> None:
    generate = app.openapi

    def generate_with_published_names() -> dict[str, Any]:
        if app.openapi_schema is None:
            app.openapi_schema = _rename_schemas(generate())
        return app.openapi_schema

    app.openapi = generate_with_published_names  # type: ignore[method-assign]


def _rename_schemas(document: dict[str, Any]) -> dict[str, Any]:
    text = json.dumps(document)
    for name, published in SCHEMA_NAMES.items():
        text = text.replace(f'/schemas/{name}"', f'/schemas/{published}"').replace(f'"{name}"', f'"{published}"')
    renamed: dict[str, Any] = json.loads(text)
    renamed["components"]["schemas"] = dict(sorted(renamed["components"]["schemas"].items()))
    return renamed
