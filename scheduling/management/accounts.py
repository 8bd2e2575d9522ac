"""Users, as the command line makes, finds and invites them."""

from django.core.exceptions import ValidationError
from django.core.management import CommandError

from scheduling.actions.users import sign_in_link
from sessions_app.models import User

FIRST_USER = "admin"


def add(name: str, *, admin: bool) -> User:
    user = User(username=name.strip(), is_staff=admin, is_superuser=admin)
    if User.objects.filter(username__iexact=user.username).exists():
        raise CommandError(f"There is already a user called '{user}'. `meanwhile user link` signs them in.")
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise CommandError(f"{name!r} can't be a user's name. {' '.join(error.messages)}") from None
    user.save()
    return user


def find(name: str) -> User:
    try:
        return User.objects.get_by_natural_key(name)
    except User.DoesNotExist:
        raise CommandError(f"There is no user called {name!r}. `meanwhile user add` makes one.") from None


def find_active(name: str) -> User:
    if not (user := find(name)).is_active:
        raise CommandError(f"{user} is disabled. `meanwhile user enable {user}` lets them in again.")
    return user


def administrator_to_welcome() -> User | None:
    """The first administrator, made if need be, for as long as none of them has a password."""
    administrators = User.objects.filter(is_superuser=True).order_by("pk")
    if not administrators and not User.objects.filter(username__iexact=FIRST_USER).exists():
        return add(FIRST_USER, admin=True)
    active = [user for user in administrators if user.is_active]
    return active[0] if active and not any(user.has_usable_password() for user in active) else None


def invitation(user: User) -> str:
    return f"Sign in as {user} with this link. It works once, within a day:\n\n    {sign_in_link(user)}\n"
