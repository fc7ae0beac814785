"""Researchers' accounts, sign-in links, sign-in rate limits and API tokens."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils.crypto import salted_hmac

from clusterstudy.common.errors import InputError
from study.models import ApiToken
from study.rate_limits import RateLimit

RATE_LIMIT_WINDOW_MINUTES = 15

_USERNAME_RATE_LIMIT = RateLimit("name", 5, RATE_LIMIT_WINDOW_MINUTES)
# This limit is higher, because a whole department may share one IP address.
_IP_ADDRESS_RATE_LIMIT = RateLimit("address", 100, RATE_LIMIT_WINDOW_MINUTES)
_API_TOKEN_BYTES = 32


class _SignInTokenGenerator(PasswordResetTokenGenerator):
    """Generates single-use tokens: the hash covers `last_login`, so signing in invalidates the token."""

    key_salt = "study.accounts.sign_in"

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        return f"{user.pk}{user.password}{user.last_login}{timestamp}"


sign_in_token_generator = _SignInTokenGenerator()


def get_first_run_token() -> str | None:
    """Return the token that authorises creating the first account, or None if an account exists."""
    if User.objects.exists():
        return None
    return salted_hmac("study.accounts.first_run", "", algorithm="sha256").hexdigest()


def create_account(username: str, *, admin: bool = False) -> User:
    """Create an account with no usable password. The first account is always an administrator."""
    try:
        User._meta.get_field("username").clean(username, None)
    except ValidationError as error:
        raise InputError(f'The username "{username}" is invalid. {error.messages[0]}') from None
    if User.objects.filter(username__iexact=username).exists():
        raise InputError(f'An account with the username "{username}" already exists.')
    return User.objects.create_user(username, is_superuser=admin or not User.objects.exists())


def create_sign_in_path(username: str, *, admin: bool = False) -> str:
    """Return the URL path of a single-use sign-in link, creating the account if it does not exist."""
    user = User.objects.filter(username=username).first() or create_account(username)
    if admin:
        User.objects.filter(pk=user.pk).update(is_superuser=True)
    return reverse("console:sign_in_link", args=[user.pk, sign_in_token_generator.make_token(user)])


def try_record_sign_in_attempt(username: str, ip_address: str) -> bool:
    """Record a sign-in attempt and return True, or return False if either rate limit is reached."""
    keys_by_limit = {_USERNAME_RATE_LIMIT: _normalise_username(username), _IP_ADDRESS_RATE_LIMIT: ip_address}
    with transaction.atomic():
        if any(limit.is_reached(key) for limit, key in keys_by_limit.items()):
            return False
        for limit, key in keys_by_limit.items():
            limit.record_hit(key)
    return True


def reset_sign_in_attempts(username: str) -> None:
    _USERNAME_RATE_LIMIT.clear_hits(_normalise_username(username))


def _normalise_username(username: str) -> str:
    return User.normalize_username(username).strip().casefold()


def create_api_token(user: User) -> str:
    """Replace the user's API token. Only its hash is stored, so the token cannot be retrieved later."""
    token = secrets.token_urlsafe(_API_TOKEN_BYTES)
    ApiToken.objects.update_or_create(user=user, defaults={"digest": _hash_token(token)})
    return token


def find_user_by_api_token(token: str) -> User | None:
    matches = ApiToken.objects.filter(digest=_hash_token(token), user__is_active=True)
    api_token = matches.select_related("user").first()
    return api_token.user if api_token else None


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
