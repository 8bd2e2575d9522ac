"""JSON for the wire."""

import json
from datetime import datetime

import orjson


def to_json(value: object) -> bytes:
    try:
        return orjson.dumps(value, default=str, option=orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError:
        # orjson refuses some valid JSON that users' inputs may hold, such as integers over 64 bits.
        return json.dumps(value, default=_as_text).encode()


def _as_text(value: object) -> str:
    return value.isoformat().replace("+00:00", "Z") if isinstance(value, datetime) else str(value)
