import threading

import pytest

from search.engines.base import EngineError
from search.engines.web import WebSearchEngine
from search.query import parse_query
from search.text import Analyser


def search(sources, text="cats", top=50, **options):
    response = WebSearchEngine(sources, **options).search(parse_query(text, Analyser()), top)
    return [hit.document.url for hit in response.hits], response.warnings


def create_responder(*urls):
    return lambda fields, handler: urls


def test_results_are_interleaved_and_deduplicated(start_web_source):
    first = start_web_source(
        create_responder("http://a.example/x/", "http://b.example/?p=1", "http://c.example/X")
    )
    second = start_web_source(
        create_responder(
            "https://B.example?p=1#top", "https://A.EXAMPLE/x", "http://c.example/x", "http://b.example/?p=2"
        )
    )
    urls, warnings = search({"first": first, "second": second})
    assert urls == [
        "http://a.example/x/",
        "https://B.example?p=1#top",
        "http://c.example/X",
        "http://c.example/x",
        "http://b.example/?p=2",
    ]
    assert warnings == []


def test_pagination_stops_at_hits_per_source(start_web_source):
    source = start_web_source(
        lambda fields, _: [f"http://a.example/{fields['pageno']}/{index}" for index in range(10)]
    )
    urls, _ = search({"a": source}, hits_per_source=25)
    assert len(urls) == 25
    assert urls[-1] == "http://a.example/3/4"


def test_sources_are_queried_concurrently(start_web_source):
    barrier = threading.Barrier(2, timeout=5)

    def start_source(url):
        def send_after_barrier(fields, handler):
            barrier.wait()
            return [url]

        return start_web_source(send_after_barrier)

    urls, warnings = search({"a": start_source("http://a.example"), "b": start_source("http://b.example")})
    assert urls == ["http://a.example", "http://b.example"]
    assert warnings == []


def send_nothing(fields, handler):
    handler.rfile.read(1)


def send_slowly(fields, handler):
    handler.send_response(200)
    handler.end_headers()
    for _ in range(200):
        handler.wfile.write(b" ")
        threading.Event().wait(0.05)


def send_html(fields, handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n<html>")


def send_redirect(fields, handler):
    handler.wfile.write(b"HTTP/1.0 302 Found\r\nLocation: /elsewhere\r\n\r\n")


@pytest.mark.parametrize(
    ("responder", "cause"),
    [
        (send_nothing, "was too slow"),
        (send_slowly, "was too slow"),
        (send_html, "did not answer in SearXNG's JSON"),
        (send_redirect, "status 302"),
        (lambda *_: 403, "search.formats"),
        (create_responder("http://a.example/" + "x" * 3_000_000), "too large"),
    ],
)
def test_failed_source_is_omitted_with_warning(start_web_source, responder, cause):
    urls, [warning] = search(
        {"bad": start_web_source(responder), "good": start_web_source(create_responder("http://a.example"))},
        timeout_seconds=1,
    )
    assert urls == ["http://a.example"]
    assert warning.startswith('The source "bad"')
    assert cause in warning


def test_failure_on_later_page_keeps_earlier_results(start_web_source):
    source = start_web_source(lambda fields, _: ["http://a.example"] if fields["pageno"] == "1" else 429)
    urls, [warning] = search({"a": source})
    assert urls == ["http://a.example"]
    assert warning == 'The source "a" answered with status 429, and gave only 1 of its results.'


def test_all_sources_failing_raises_error(start_web_source):
    with pytest.raises(EngineError, match='"a" answered with status 500'):
        search({"a": start_web_source(lambda *_: 500)})


def test_non_http_results_are_dropped(start_web_source):
    source = start_web_source(create_responder("javascript:alert(1)", "http://[", None, "http://a.example"))
    urls, _ = search({"a": source})
    assert urls == ["http://a.example"]


def test_query_operators_are_stripped(start_web_source):
    requests = []

    def record_request(fields, handler):
        requests.append((fields, handler.headers["Authorization"]))
        return []

    source = start_web_source(record_request)
    search(
        {"a": source.replace("//", "//me:p%40ss@") + "/?engines=local"},
        '!!g :fr <3 site:x (-C++) OR "a b" &format=rss',
    )
    [(fields, authorization)] = requests
    assert fields == {
        "engines": "local",
        "q": '"a b" g fr 3 site x C++ or &format=rss',
        "format": "json",
        "pageno": "1",
    }
    assert authorization == "Basic bWU6cEBzcw=="
