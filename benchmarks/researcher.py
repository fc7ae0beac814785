"""An administrator's client for the console, the API and the commands of a running installation."""

import re
import time
from itertools import count
from pathlib import Path
from typing import Any

import requests

from tests.support.installations import Installation

unique_names = (f"n{number}" for number in count())


class ResearcherClient:
    def __init__(self, installation: Installation, url: str) -> None:
        self.run = installation.run
        self.home = installation.home
        self.url = url
        self.token = installation.create_api_token()
        self.http_session = requests.Session()
        self.http_session.trust_env = False
        self.http_session.hooks["response"] = [lambda response, **_: response.raise_for_status()]
        sign_in_path = re.search(r"/console/\S+", self.run("sign_in_link", "admin"))[0]
        self.http_session.get(url + sign_in_path)

    def request_page(
        self, path: str, form: dict[str, object] | None = None, **options: Any
    ) -> requests.Response:
        """GET a console path or an absolute URL, or POST `form` to it."""
        url = path if "://" in path else f"{self.url}/console/{path}"
        if form is None:
            return self.http_session.get(url, **options)
        return self.http_session.post(
            url, {"csrfmiddlewaretoken": self.http_session.cookies["csrftoken"], **form}, **options
        )

    def wait_for_job(self, response: requests.Response) -> None:
        while "data-refresh" in response.text:
            time.sleep(0.05)
            response = self.request_page(response.url)
        assert 'role="alert"' not in response.text

    def request_api(self, path: str, method: str = "GET", **options: Any) -> requests.Response:
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.http_session.request(method, f"{self.url}/api/v1/{path}", headers=headers, **options)

    def make_unique_path(self, suffix: str = "") -> Path:
        return self.home / (next(unique_names) + suffix)
