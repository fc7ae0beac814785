from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection

from study.db.snapshot import open_read_snapshot
from study.models import Study

pytestmark = pytest.mark.driver


def create_study(slug):
    with closing(connection):
        Study.objects.create(slug=slug)


def test_snapshot_isolates_reads_without_blocking_writes(transactional_db):
    Study.objects.create(slug="before")
    with ThreadPoolExecutor(1) as pool, open_read_snapshot():
        assert Study.objects.count() == 1
        pool.submit(create_study, "during").result(60)
        assert [study.slug for study in Study.objects.iterator()] == ["before"]
    assert Study.objects.count() == 2
