"""Settings of the REST API and its OpenAPI schema."""

from typing import Any

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "scheduling.api.authentication.Bearer",
        "scheduling.api.authentication.Browser",
    ],
    # What a caller may do is for the actions to say, which ask the policy.
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "scheduling.api.bodies.AlwaysJson",
    "DEFAULT_PARSER_CLASSES": ["scheduling.api.bodies.Parser"],
    "DEFAULT_RENDERER_CLASSES": ["scheduling.api.bodies.Renderer"],
    "DEFAULT_PAGINATION_CLASS": "scheduling.api.paging.Paginator",
    "EXCEPTION_HANDLER": "scheduling.api.errors.respond",
    # The renderer writes times, far quicker than a field does.
    "DATETIME_FORMAT": None,
    # This class is loaded with the views. drf-spectacular's would bring Django's test tools into every web
    # process, so `attach_schema` puts it in place only when the schema is asked for.
    "DEFAULT_SCHEMA_CLASS": "rest_framework.schemas.inspectors.ViewInspector",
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
    "PREPROCESSING_HOOKS": ["scheduling.api.openapi.attach_schema"],
    "POSTPROCESSING_HOOKS": ["scheduling.api.openapi.add_errors"],
}
