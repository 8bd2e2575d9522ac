"""The kinds of agent: one module each, imported on first use because their SDKs are heavy."""

from importlib import import_module

from .protocol import Adapter, Spec

ADAPTERS = {
    "acp": "AcpAdapter",
    "callback": "CallbackAdapter",
    "chat": "ChatAdapter",
    "opencode": "OpencodeAdapter",
    "reminder": "ReminderAdapter",
    "webhook": "WebhookAdapter",
}


def adapter_class(kind: str) -> type[Adapter]:
    found: type[Adapter] = getattr(import_module(f"{__name__}.{kind}"), ADAPTERS[kind])
    return found


def connect(spec: Spec) -> Adapter:
    return adapter_class(spec.kind)(spec)
