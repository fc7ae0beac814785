"""Domain errors of the service layer. The console and the API map them to HTTP statuses.

Only `ConflictError` is an `InputError`. The others must propagate through code that shows an `InputError`
as a form error.
"""

from clusterstudy.common.errors import InputError


class NotFoundError(Exception):
    """The resource does not exist, or the user has no role in it."""


class AccessDeniedError(Exception):
    """The user's role is too low for the operation."""


class ConflictError(InputError):
    """The operation would overwrite or publish another user's edit of the draft."""


class ErasureError(Exception):
    """The database rejected an erasure, and the transaction was rolled back."""
