from django.db import models
from django.utils import timezone


class IdempotencyKey(models.Model):
    """The first answer to a request that may be repeated.

    It points at no other row, so storing it takes no lock on one.
    """

    digest = models.CharField(max_length=64, unique=True, help_text="Of the credential and its key.")
    answer = models.TextField(
        help_text="Encrypted, with the request's fingerprint: either may hold a secret."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["created_at"], name="idempotency_key_expiry")]

    def __str__(self) -> str:
        return self.digest
