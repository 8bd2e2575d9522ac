"""An HTTP service of the user's own."""

from base64 import b64encode
from secrets import token_bytes

from ..settings import Address, Secret
from ..spec import Service, Spec

SECRET_PREFIX = "whsec_"


class Webhook(Spec):
    kind = "webhook"
    label = "Webhook"
    adapter = f"{__name__}.adapter:WebhookAdapter"
    services = {"webhook": Service("Webhook", "Your own HTTP service", ["url"])}

    url = Address("Address", hint="https://example.com/hook", needed=True)
    api_key = Secret(
        "Signing secret",
        "Each request is signed with it, as Standard Webhooks describes.",
        make=lambda: SECRET_PREFIX + b64encode(token_bytes(24)).decode(),
    )
