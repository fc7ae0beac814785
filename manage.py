#!/usr/bin/env python
"""The `clusterstudy` command, for a checkout."""

from clusterstudy.cli import main

if __name__ == "__main__":
    main()
