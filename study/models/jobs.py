"""Transient server state: rate limit hits, job workers and pending purges."""

from django.db import models
from django.utils import timezone


class RateLimitHit(models.Model):
    """One sign-in or sign-up, counted against a limit."""

    key = models.CharField(max_length=64, db_index=True)  # A keyed hash of the user name or IP address.
    expires_at = models.DateTimeField(db_index=True)


class JobWorker(models.Model):
    id = models.CharField(max_length=64, primary_key=True)
    key_mark = models.CharField(max_length=16)  # A fingerprint of the secret key, to compare hosts.
    seen_at = models.DateTimeField(default=timezone.now)  # The last heartbeat.


class PendingPurge(models.Model):
    """A table whose files may still hold the bytes of erased rows."""

    table = models.CharField(max_length=63)
    erased_at = models.DateTimeField()
