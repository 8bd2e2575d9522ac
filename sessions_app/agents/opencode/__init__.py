"""A session of a running opencode server."""

from ..settings import Address, Secret
from ..spec import MODEL, MODELS, PERMISSIONS, SHARED_MACHINE, WORKSPACE, Abilities, Service, Spec


class Opencode(Spec):
    kind = "opencode"
    label = "opencode server"
    adapter = f"{__name__}.adapter:OpencodeAdapter"
    can = Abilities(
        ignores_repeats=True, converses=True, keeps_history=True, works_in_folder=True, names_its_session=True
    )
    services = {"opencode-server": Service(label, "One that is running", ["url", "api_key", "permissions"])}

    url = Address("Address", hint="http://127.0.0.1:4096", needed=True)
    api_key = Secret("Password", "The server’s OPENCODE_SERVER_PASSWORD.")
    workspace = WORKSPACE
    model = MODEL
    models = MODELS
    permissions = PERMISSIONS
    shared = SHARED_MACHINE
