from typing import Any

from scheduling.actions import users
from scheduling.management import accounts
from scheduling.management.verbs import AddVerb, VerbCommand
from sessions_app.access import Actor, Via


class Command(VerbCommand):
    help = "Add a user, print a sign-in link, or disable a user."

    def add_verbs(self, add: AddVerb) -> None:
        adding = add(self.add)
        adding.add_argument("--admin", action="store_true", help="make them an administrator")
        for verb in (adding, add(self.link), add(self.disable), add(self.enable)):
            verb.add_argument("name", metavar="NAME")

    def add(self, name: str, admin: bool, **_: Any) -> None:
        """Make a user, and print the link where they set a password."""
        self.stdout.write(accounts.invitation(accounts.add(name, admin=admin)))

    def link(self, name: str, **_: Any) -> None:
        """Print a sign-in link that works once, within a day."""
        self.stdout.write(users.sign_in_link(accounts.find_active(name)))

    def disable(self, name: str, **_: Any) -> None:
        """Lock a user out and pause their schedules. Nothing is deleted."""
        user = accounts.find(name)
        users.disable(Actor(user, Via.COMMAND, label="An administrator"))
        self.stdout.write(f"{user} is locked out, and their schedules are paused.")

    def enable(self, name: str, **_: Any) -> None:
        """Let a disabled user in again."""
        user = accounts.find(name)
        user.is_active = True
        user.save(update_fields=["is_active"])
        self.stdout.write(f"{user} can sign in again. Their schedules stay paused until they resume them.")
