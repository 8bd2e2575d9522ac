from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from scheduling.management.database import require_migrated
from scheduling.operations.backups.dump import dump
from scheduling.operations.backups.progress import progress_bar
from sessions_app.models import User


class Command(BaseCommand):
    help = "Copy everything to a file, also while Meanwhile runs. Keys stay encrypted in it."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument("--replace", action="store_true", help="replace FILE once the new one is whole")

    def handle(self, *args: Any, file: Path, replace: bool, **options: Any) -> None:
        file = file.expanduser()
        if file.exists() and not file.is_file():
            raise CommandError(f"{file} is not a file. Give the name of one, such as meanwhile.backup.")
        if file.exists() and not replace:
            raise CommandError(f"{file} exists. Choose another name, or add --replace.")
        require_migrated()
        if not User.objects.exists():
            raise CommandError("This database is empty. Are MEANWHILE_HOME and DATABASE_URL the server's?")
        try:
            with progress_bar("Backing up") as progress:
                rows = dump(file.resolve(), progress)
        except OSError as error:
            raise CommandError(f"{file} can't be written: {error.strerror}.") from None
        self.stdout.write(f"Wrote {rows:,} rows to {file}.")
        self.stdout.write("Its keys open only with this installation's secret key: keep a copy of that too.")
