"""The WSGI application."""

import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from study.server.wsgi_limiter import limit_concurrency

os.environ["DJANGO_SETTINGS_MODULE"] = "clusterstudy.settings"
application = limit_concurrency(get_wsgi_application())
get_resolver().check()  # Imports the views now, so that the first participant does not wait for it.
gc.freeze()  # Imported objects are never freed, and scanning them would stall a request.
