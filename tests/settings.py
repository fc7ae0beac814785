"""The production settings, with a temporary CLUSTERSTUDY_HOME."""

import atexit
import os
import shutil
import tempfile

os.environ["CLUSTERSTUDY_HOME"] = tempfile.mkdtemp(prefix="clusterstudy-tests-")
for name in (
    "CLUSTERSTUDY_URL",
    "CLUSTERSTUDY_OPENSEARCH_URL",
    "CLUSTERSTUDY_WEB_SOURCES",
    "CLUSTERSTUDY_SIGN_UPS_PER_HOUR",
):
    os.environ.pop(name, None)
atexit.register(shutil.rmtree, os.environ["CLUSTERSTUDY_HOME"], ignore_errors=True)

from clusterstudy.settings import *  # noqa: E402, F403
from clusterstudy.settings import DATABASES  # noqa: E402

if os.environ.get("DATABASE_URL"):
    DATABASES["default"]["TEST"] = {"NAME": f"test_{os.getpid()}"}
else:
    # A file rather than an in-memory database, so that a server subprocess shares it with the test.
    DATABASES["default"]["TEST"] = {"NAME": str(DATABASES["default"]["NAME"])}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
