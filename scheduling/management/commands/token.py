from typing import Any

from django.core.management import CommandError
from django.db.models import Q

from scheduling.actions import tokens
from scheduling.management import accounts
from scheduling.management.verbs import AddVerb, VerbCommand
from sessions_app import access
from sessions_app.access import Actor, Via
from sessions_app.models import Token
from sessions_app.text import one_line


class Command(VerbCommand):
    help = "Create, list or revoke API tokens."

    def add_verbs(self, add: AddVerb) -> None:
        create = add(self.create)
        create.add_argument("--user", default=accounts.FIRST_USER, help="whose it is (default: %(default)s)")
        create.add_argument("--name", default="", help="what it is for")
        create.add_argument("--admin", action="store_true", help="let it manage agents and channels")
        create.add_argument(
            "--for-agent", action="store_true", help="an agent's, as MCP needs; each option below implies it"
        )
        create.add_argument("--agent", metavar="NAME", help="let it see only this agent's part")
        create.add_argument("--session", metavar="ID", help="let it see only this session's part")
        create.add_argument(
            "--require-approval", action="store_true", help="what it asks for waits for a person's approval"
        )
        add(self.list).add_argument("--user", help="only this user's")
        add(self.revoke).add_argument("token", metavar="TOKEN", help="its id or prefix, or the token itself")

    def create(self, user: str, **options: Any) -> None:
        """Print a new token. It is shown this once."""
        actor = Actor.person(accounts.find_active(user), Via.COMMAND)
        for name in ("agent", "session"):
            if options[name] is not None and not options[name].strip():
                raise CommandError(f"--{name} is empty. Leave it out for a token that sees everything.")
        fields = {
            name: options[name] for name in ("admin", "for_agent", "agent", "session", "require_approval")
        }
        _token, secret = tokens.create(actor, fields | {"name": one_line(options["name"], 100)})
        self.stdout.write(secret)

    def list(self, user: str | None, **_: Any) -> None:
        """List tokens, without their secrets."""
        found = Token.objects.select_related("user", "agent").order_by("pk")
        if user is not None:
            found = found.filter(user=accounts.find(user))
        rows = [("ID", "PREFIX", "USER", "CREATED", "SCOPE", "NAME")]
        for token in found:
            created = f"{token.created_at:%Y-%m-%d}"
            rows.append((str(token.pk), token.prefix, str(token.user), created, scope(token), token.name))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            self.stdout.write("  ".join(map(str.ljust, row, widths)).rstrip())

    def revoke(self, token: str, **_: Any) -> None:
        """Stop a token from working, at once."""
        given = token.strip().rstrip("…").lower()
        found = Token.objects.filter(Q(pk=access.as_id(given)) | Q(prefix=given[: len("mw_12345678")]))
        if len(found) != 1:
            raise CommandError(f"{len(found) or 'No'} tokens match. Give an id from `meanwhile token list`.")
        self.stdout.write(f"Revoked {found[0].user}'s token {found[0]}")
        found[0].delete()


def scope(token: Token) -> str:
    limits = {
        "admin": token.is_admin,
        "for an agent": token.for_agent
        and not (token.agent_id or token.session_id or token.require_approval),
        f"agent {token.agent}": token.agent_id,
        f"session {token.session_id}": token.session_id,
        "needs approval": token.require_approval,
    }
    return ", ".join(limit for limit, holds in limits.items() if holds) or "user"
