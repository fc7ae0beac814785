"""Unpacks a replication package, and runs its R script."""

import csv
import shutil
import subprocess
import zipfile

import pytest


def unpack_package(archive, directory):
    with zipfile.ZipFile(archive) as package:
        package.extractall(directory)
    return directory


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def run_script(directory):
    """Run reproduce.R from another working directory. Skip the calling test if R or lmerTest is missing."""
    if shutil.which("Rscript") is None:
        pytest.skip("Rscript is not on the PATH")
    process = subprocess.run(
        ["Rscript", directory / "reproduce.R"],
        cwd=directory.parent,
        capture_output=True,
        text=True,
        check=False,
    )
    if "needs lmerTest" in process.stderr:
        pytest.skip("The R package lmerTest is not installed")
    return process
