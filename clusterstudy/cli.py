"""The `clusterstudy` command."""

import atexit
import gc
import io
import os
import sys
from importlib.metadata import version

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import Error as DatabaseError

from clusterstudy.common.errors import InputError

HELP = """\
usage: clusterstudy COMMAND [options]

Run user studies of search-result clustering.

  demo                Set up a study on real documents, and serve it
  serve               Run the production server
  import_collection   Import documents into a collection
  connect_collection  Search an existing OpenSearch index, or the web
  import_topics       Import a collection's topics and qrels
  reindex             Rebuild a collection's indexes from the database
  embed               Compute a collection's sentence embeddings
  search              Search a collection
  cluster             Cluster result lists
  evaluate            Evaluate clustering algorithms against qrels
  facets              Test whether clusters follow a topic's subtopics
  new_study           Print a study document to start from
  load_study          Validate and publish a study document
  study_schema        Print the JSON Schema of a study document
  sign_in_link        Print a single-use sign-in link
  power               Estimate the required sample size
  preregister         Write a study's preregistration document
  simulate            Run simulated participants through a study
  export              Export a study's tables
  analyse             Analyse exported tables, and write a report
  backup              Back up the database, even while the server runs
  migrate             Create or upgrade the database

"clusterstudy COMMAND --help" describes each. Django's own commands work too."""

_SERVER_COMMANDS = ("demo", "runserver", "serve", "worker")


def main(arguments: list[str] | None = None) -> None:
    sys.stdout = sys.stdout or io.StringIO()  # It is None if the descriptor is closed.
    try:
        try:
            _run_command(sys.argv[1:] if arguments is None else arguments)
        finally:
            sys.stdout.flush()  # A closed pipe must raise here, and not at interpreter shutdown.
    except BrokenPipeError:
        # The reader, such as `head`, has exited. Python would flush the buffer again at shutdown.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, ImproperlyConfigured, OSError) as error:
        sys.exit(str(error))
    except DatabaseError as error:
        sys.exit(f"The database reported an error: {str(error).strip()}")
    except KeyboardInterrupt:
        sys.exit("Interrupted.")


def _run_command(arguments: list[str]) -> None:
    if arguments in ([], ["-h"], ["--help"], ["help"]):
        print(HELP)
        return
    if arguments == ["--version"]:
        print(version("clusterstudy"))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Titles and study documents fit no narrower encoding.
    os.environ["DJANGO_SETTINGS_MODULE"] = "clusterstudy.settings"
    if arguments[0] not in _SERVER_COMMANDS:
        settings.LOGGING["handlers"]["stderr"]["formatter"] = None  # Plain text instead of JSON.
        # Garbage collection during imports and at exit takes a fifth of a short command's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    django.setup()
    execute_from_command_line(["clusterstudy", *arguments])
