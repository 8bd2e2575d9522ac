from typing import Any

from django.core.management import BaseCommand, CommandError

from scheduling.operations.doctor import Level, examine

INDENT = " " * 20


class Command(BaseCommand):
    help = "Say what is wrong, and the fix. Exits with 1 if there is a problem; a warning is none."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        styles = {
            Level.OK: self.style.SUCCESS,
            Level.WARNING: self.style.WARNING,
            Level.PROBLEM: self.style.ERROR,
        }
        problems = 0
        for area, finding in examine():
            # An agent's words can be in it, and must not steer the terminal.
            text = "".join(filter(str.isprintable, finding.text))
            self.stdout.write(f"{styles[finding.level](f'{finding.level:9}')}{area:11}{text}")
            if finding.fix:
                self.stdout.write(f"{INDENT}Fix: {finding.fix}")
            problems += finding.level == Level.PROBLEM
        if problems:
            raise CommandError(f"Found {problems} {'problem' if problems == 1 else 'problems'}.")
