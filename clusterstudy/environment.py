"""Reads and validates the environment variables."""

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock


def ensure_home_directory() -> Path:
    path = os.environ.get("CLUSTERSTUDY_HOME") or platformdirs.user_data_dir("clusterstudy", appauthor=False)
    home = Path(path).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def load_secret_key(home: Path) -> str:
    if key := os.environ.get("CLUSTERSTUDY_SECRET_KEY"):
        return key
    with FileLock(home / "secret_key.lock"):
        path = _ensure_private_file(home / "secret_key")
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


def get_database_settings(home: Path) -> dict[str, Any]:
    if url := os.environ.get("DATABASE_URL"):
        if not url.startswith(("postgres://", "postgresql://")):
            raise ImproperlyConfigured(
                "DATABASE_URL must start with postgresql://. Leave it unset to use SQLite."
            )
        return dict(environ.Env.db_url_config(url))
    return {
        "ENGINE": "study.db.sqlite",
        "NAME": _ensure_private_file(home / "clusterstudy.sqlite3"),
        "OPTIONS": {
            # An acknowledged answer must survive a power cut, and writers must queue instead of failing.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        },
    }


def read_public_url() -> str:
    return _validate_url(
        "CLUSTERSTUDY_URL", os.environ.get("CLUSTERSTUDY_URL", "").rstrip("/"), path_pattern=""
    )


def read_opensearch_url() -> str:
    return _validate_url("CLUSTERSTUDY_OPENSEARCH_URL", os.environ.get("CLUSTERSTUDY_OPENSEARCH_URL", ""))


def read_web_sources() -> dict[str, str]:
    variable = "CLUSTERSTUDY_WEB_SOURCES"
    sources = {}
    for source in filter(None, re.split(r"\s+|,(?=\s*[\w-]+=https?:)|,\s", os.environ.get(variable, ""))):
        match = re.fullmatch(r"([\w-]+)=(.+)", source)
        if not match:
            raise ImproperlyConfigured(
                f"{variable} must look like main=https://a.example.org,news=https://..."
            )
        sources[match[1]] = _validate_url(variable, match[2])
    return sources


def read_integer_variable(variable: str, default: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal():
        raise ImproperlyConfigured(f"{variable} must be a non-negative integer, got {text!r}.")
    return int(text)


def _validate_url(variable: str, url: str, path_pattern: str = r"(/\S*)?") -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if not url or (
            re.fullmatch(rf"https?://[^\s/]+{path_pattern}", url) and parts.hostname and parts.port != 0
        ):
            return url
    # The value is not quoted, since a URL may contain a password.
    raise ImproperlyConfigured(f"{variable} must contain a URL of the form https://host.example.org.")


def _ensure_private_file(path: Path) -> Path:
    """Create `path` with mode 0600, since the home directory may be readable by other users."""
    if not path.exists():
        path.touch(mode=0o600)
    return path
