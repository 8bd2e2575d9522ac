"""Settings of the REST API and its OpenAPI schema."""

from typing import Any

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_SCHEMA_CLASS": "scheduling.api.openapi.Schema",
}

SPECTACULAR_SETTINGS: dict[str, Any] = {
    "TITLE": "Meanwhile",
    "VERSION": "1",
    "DESCRIPTION": (
        "Send prompts to AI agents on a schedule, and read what came of them.\n\n"
        "Make a token with `meanwhile token create`, and send it as `Authorization: Bearer TOKEN`. "
        "A request body is JSON of at most 1 MiB. Times are RFC 3339, in UTC."
    ),
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_PATCH": False,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "SORT_OPERATIONS": False,
    "POSTPROCESSING_HOOKS": ["scheduling.api.openapi.add_shapes"],
}
