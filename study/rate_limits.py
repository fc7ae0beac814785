"""Sliding-window rate limits per IP address or user name. Only keyed hashes are stored, and they expire."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from study.models import RateLimitHit


@dataclass(frozen=True)
class RateLimit:
    name: str
    max_hits: int
    window_minutes: int

    def is_reached(self, identifier: str) -> bool:
        return self._filter_hits(identifier).filter(expires_at__gt=timezone.now()).count() >= self.max_hits

    def record_hit(self, identifier: str) -> None:
        RateLimitHit.objects.create(
            key=self._hash_identifier(identifier),
            expires_at=timezone.now() + timedelta(minutes=self.window_minutes),
        )

    def clear_hits(self, identifier: str) -> None:
        self._filter_hits(identifier).delete()

    def _filter_hits(self, identifier: str) -> QuerySet[RateLimitHit]:
        return RateLimitHit.objects.filter(key=self._hash_identifier(identifier))

    def _hash_identifier(self, identifier: str) -> str:
        return salted_hmac(f"study.throttling.{self.name}", identifier, algorithm="sha256").hexdigest()


def delete_expired_hits() -> None:
    RateLimitHit.objects.filter(expires_at__lte=timezone.now()).delete()
