"""A black-box participant client, which parses the rendered pages and submits their forms."""

from bs4 import BeautifulSoup
from django.test import Client


class ParticipantClient:
    def __init__(self, slug="test", query_string=""):
        self.client = Client(enforce_csrf_checks=True)
        self.responses = []
        self.open(f"/s/{slug}/{query_string}")

    def open(self, url):
        return self._load_response(self.client.get(url, follow=True))

    def reload(self):
        return self.open(self.url)

    def post(self, data, url=None):
        return self._load_response(self.client.post(url or self.url, data, follow=True))

    def build_form_data(self, answers=None, action="next"):
        """Return the form data that a browser would submit, updated with `answers`."""
        form = self.page.select_one("main form")
        data = {field["name"]: field.get_text().removeprefix("\n") for field in form.select("textarea")}
        for field in form.select("input[name]"):
            if field["type"] not in ("radio", "checkbox") or field.has_attr("checked"):
                data[field["name"]] = field.get("value", "on" if field["type"] == "checkbox" else "")
        for select in form.select("select"):
            data[select["name"]] = (select.select_one("[selected]") or select.option)["value"]
        return {**data, **(answers or {}), "action": action}

    def submit(self, answers=None, action="next"):
        assert self.page.select_one(f"main form button[value='{action}']:not([disabled])"), self.text
        return self.post(self.build_form_data(answers, action))

    def submit_step(self):
        """Submit a valid default answer, and assert that the page advances."""
        radio_names = list(dict.fromkeys(radio["name"] for radio in self.page.select("input[type=radio]")))
        answers_by_step = {
            "consent": {"consent": "yes"},
            "questionnaire": {"q-need": "To find things"},
            "query": {"query": "library"},
            "rank_clusters": {name: str(rank) for rank, name in enumerate(radio_names, 1)},
            "judge": {name: str(int(name[-1] in "147")) for name in radio_names},
        }
        previous_page = self.step_id, self.main["data-page"]
        self.submit(answers_by_step.get(self.step))
        assert (self.step_id, self.main["data-page"]) != previous_page, self.text
        return self

    def advance_to(self, step):
        while step not in (self.step, self.step_id):
            self.submit_step()
        return self

    @property
    def main(self):
        return self.page.select_one("main")

    @property
    def step(self):
        return self.main["data-step"]

    @property
    def step_id(self):
        return self.main.get("data-page", "").split(".")[-1]

    @property
    def text(self):
        return " ".join(self.main.get_text(" ").split())

    def select_texts(self, selector):
        return [element.get_text().strip() for element in self.page.select(selector)]

    def _load_response(self, response):
        self.response = response
        self.responses.append(response)
        self.page = BeautifulSoup(response.content, "html.parser")
        if form := self.page.select_one("main form"):
            self.url = form["action"]
        return self
