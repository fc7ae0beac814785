"""The files with which R reproduces a report's main results."""
