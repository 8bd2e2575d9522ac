"""What a caller is told when a request breaks, in REST, MCP and the chat tools alike."""

import logging

from django import db
from django.core.exceptions import ObjectDoesNotExist

from sessions_app.errors import DATABASE_AWAY, Conflict, Refusal

logger = logging.getLogger(__name__)


class Broken(Refusal):
    status = 500


class Unavailable(Refusal):
    status = 503


def as_refusal(error: Exception) -> Refusal:
    """Only the log gets the error's own words, which may quote a row."""
    match error:
        case Refusal():
            return error
        case db.IntegrityError() | ObjectDoesNotExist():
            return Conflict(
                "Another request changed the same thing at the same moment. Look again, and retry."
            )
        case db.Error() if not isinstance(error, db.ProgrammingError | db.DataError):
            logger.error("The database failed a request: %s", error)
            return Unavailable(DATABASE_AWAY)
    logger.error("A request met an unexpected error.", exc_info=error)
    return Broken("Meanwhile has a fault. The server's log has the details.")
