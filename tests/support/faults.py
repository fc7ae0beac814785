"""Fault injection: HTTP participants that retry while the server, the database and the network fail."""

import http.client
import json
import random
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import cycle
from operator import itemgetter
from urllib.parse import urlencode

from bs4 import BeautifulSoup
from more_itertools import map_reduce

from tests.support.installations import ServerProcess

FAULT_STUDY_YAML = """
slug: test
title: Test
collection: corpus
steps:
  - {type: consent, id: consent, title: Consent}
  - {type: questionnaire, id: ask, title: Ask, questions: [{type: short_text, id: name, text: Name}]}
  - {type: query, id: query, title: Query, results: 12, algorithm: random, parameters: {clusters: 3}}
  - {type: rank_clusters, id: rank, title: Rank, representation: D}
  - {type: judge, id: judge, title: Judge}
  - {type: done, id: done, title: Done}
"""
_TIMEOUT_SECONDS = 120
_RETRY_DELAY_SECONDS = 0.3
_FAULT_INTERVAL_GROWTH = 1.1  # Faults become rarer, so that sessions finish even on a slow machine.


def install_corpus_and_study(installation, *import_options, study_yaml=FAULT_STUDY_YAML):
    installation.import_corpus(*import_options)
    installation.open_study(study_yaml)
    return installation


class RetryingParticipant:
    """Retries each request until it is acknowledged, and records the acknowledged responses and events."""

    def __init__(
        self, name, port, fault_log, fault_probability=0.15, connection_factory=http.client.HTTPConnection
    ):
        self.name = name
        self.port = port
        self.fault_log = fault_log
        self.fault_probability = fault_probability
        self.connection_factory = connection_factory
        self.rng = random.Random(name)
        self.sent_requests = []
        self.url = "/s/test/"
        self.headers = {"Content-Type": "application/x-www-form-urlencoded"}
        if self.rng.random() < 0.5:  # Half of the participants submit forms as the page's script does.
            self.headers["Accept"] = "application/json"
        self.text_answers = {"q-name": name, "query": "library"}
        self.ranks = {}
        self.judgements = {}
        self.events = []

    def run_session(self, stop_at_step="done"):
        while True:
            _, content = self._request_with_retry(self.url)
            main = BeautifulSoup(content, "html.parser").main
            if main["data-step"] == stop_at_step:
                return self
            if self.url.startswith("/p/"):
                self._send_scroll_event(main["data-page"])
            hidden_fields = {field["name"]: field["value"] for field in main.select("[type=hidden]")}
            radio_names = {field["name"] for field in main.select("[type=radio]")}
            answers = self._choose_answers(main["data-step"], radio_names)
            location, _ = self._send_with_faults(
                self.url, urlencode(hidden_fields | answers | {"action": "next"})
            )
            assert location
            assert "notice" not in location
            self.url = location

    def _choose_answers(self, step, radio_names):
        if step == "rank_clusters":
            self.ranks = {name: str(self.rng.randint(1, len(radio_names))) for name in sorted(radio_names)}
            return self.ranks
        if step == "judge":
            judgements = {name: self.rng.choice("01") for name in radio_names}
            assert judgements.keys().isdisjoint(self.judgements), (
                "An acknowledged judgement was requested again."
            )
            self.judgements |= judgements
            return judgements
        return {"consent": "yes"} | self.text_answers

    def _send_scroll_event(self, page):
        event_index = len(self.events)
        self.events.append(event_index)
        event = {
            "id": str(uuid.uuid4()),
            "type": "scroll",
            "page": page,
            "time": "2020-01-01T00:00:00Z",
            "elapsed_ms": event_index,  # Identifies the event in the export.
        }
        self._send_with_faults(self.url + "events/", json.dumps([event]))

    def _send_with_faults(self, url, body):
        if self._should_inject_fault("old request arrives late") and self.sent_requests:
            self._request_with_retry(*self.rng.choice(self.sent_requests))
        if self._should_inject_fault("answer is lost"):
            with suppress(OSError), closing(self._send_request(url, body)):
                time.sleep(self.rng.random() / 50)
        self.sent_requests.append((url, body))
        if not self._should_inject_fault("request is sent twice at once"):
            return self._request_with_retry(url, body)
        with ThreadPoolExecutor(2) as pool:
            (location, content), (duplicate_location, _) = pool.map(
                self._request_with_retry, [url] * 2, [body] * 2
            )
        assert location == duplicate_location
        return location, content

    def _should_inject_fault(self, fault_name):
        should_inject = self.rng.random() < self.fault_probability
        if should_inject:
            self.fault_log.append(fault_name)
        return should_inject

    def _send_request(self, url, body):
        connection = self.connection_factory("127.0.0.1", self.port, timeout=_TIMEOUT_SECONDS)
        connection.request("POST" if body else "GET", url, body, self.headers)
        return connection

    def _request_with_retry(self, url, body=None):
        """Retry on connection errors and 5xx statuses. Return the redirect URL, if any, and the content."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            with (
                suppress(OSError, http.client.HTTPException),
                closing(self._send_request(url, body)) as connection,
            ):
                response = connection.getresponse()
                content = response.read()
                if response.status < 500:
                    assert response.status < 400, content
                    if content.startswith(b'{"next"'):
                        return json.loads(content)["next"], content
                    return response.headers["Location"], content
            self.fault_log.append("request fails and is sent again")
            time.sleep(_RETRY_DELAY_SECONDS)
        raise TimeoutError(f"{url} did not succeed within {_TIMEOUT_SECONDS} s")


def run_with_fault_injection(installation, participant_count, interval_seconds, database_faults=None):
    """Run concurrent sessions to completion. Return the participants and the count of each fault."""
    server = ServerProcess(installation).start()
    fault_log = []
    finished = threading.Event()

    def kill_worker():
        server.find_web_workers()[0].kill()

    actions_by_fault = {
        "worker is killed": kill_worker,
        **(database_faults or {}),
        "server is killed": server.crash_and_restart,
    }

    def run_fault_schedule():
        for index, (fault_name, action) in enumerate(cycle(actions_by_fault.items())):
            if finished.wait(interval_seconds * _FAULT_INTERVAL_GROWTH**index):
                return
            action()
            fault_log.append(fault_name)

    participants = [
        RetryingParticipant(f"p{index}", server.port, fault_log) for index in range(participant_count)
    ]
    with ThreadPoolExecutor(participant_count + 1) as pool:
        fault_schedule = pool.submit(run_fault_schedule)
        try:
            list(pool.map(RetryingParticipant.run_session, participants))
        finally:
            finished.set()
            fault_schedule.result()
            server.kill()
    return participants, Counter(fault_log)


def assert_stored_exactly_once(participants, tables):
    """Assert that the tables and the event log contain each acknowledged write once, and no others."""
    assert [row["status"] for row in tables["sessions"]] == ["completed"] * len(participants)
    assert len(tables["searches"]) == len(participants)
    session_by_name = {row["value"]: row["session"] for row in tables["answers"] if row["question"] == "name"}
    search_by_session = {row["session"]: row["search"] for row in tables["searches"]}
    positions = {(row["search"], row["document"]): row["position"] for row in tables["results"]}
    events_by_session = map_reduce(tables["events"], itemgetter("session"))
    answers_by_session = map_reduce(tables["answers"], itemgetter("session"))
    rankings_by_search = map_reduce(tables["rankings"], itemgetter("search"))
    judgements_by_search = map_reduce(tables["judgements"], itemgetter("search"))

    for participant in participants:
        session = session_by_name[participant.name]
        search = search_by_session[session]
        events = events_by_session[session]
        data_by_type = map_reduce(events, itemgetter("type"), lambda row: json.loads(row["data"]))
        assert [int(row["sequence"]) for row in events] == list(range(1, len(events) + 1))
        assert [data["elapsed_ms"] for data in data_by_type["scroll"]] == participant.events
        for rows in (answers_by_session[session], data_by_type["answer"]):
            answers = [(row["question"], row["value"]) for row in rows if row["question"] != "text_version"]
            assert answers == [("consent", "yes"), ("name", participant.name)]
        for rows in (rankings_by_search[search], data_by_type["rank"]):
            ranks = [(f"rank-{row['position']}", str(row["rank"])) for row in rows]
            assert sorted(ranks) == sorted(participant.ranks.items())
        for rows in (judgements_by_search[search], data_by_type["judgement"]):
            judgements = [
                (f"relevant-{positions[search, row['document']]}", str(int(row["relevant"]))) for row in rows
            ]
            assert sorted(judgements) == sorted(participant.judgements.items())
