"""Authenticated clients for the console and the API, and parsers of their responses."""

from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from django.tasks import TaskContext
from django.test import Client
from django_tasks_db.models import DBTaskResult

from study.services.accounts import create_api_token, create_sign_in_path


def create_console_client(name="researcher"):
    """Sign in as `name`. The first account is an administrator, with owner access to every study."""
    client = Client()
    client.get(create_sign_in_path(name))
    return client


def create_api_client(name="researcher"):
    create_sign_in_path(name)
    return Client(headers={"Authorization": f"Bearer {create_api_token(User.objects.get(username=name))}"})


def parse_html(response):
    return BeautifulSoup(response.content, "html.parser")


def get_main_text(response):
    return " ".join(parse_html(response).main.get_text(" ").split())


def get_table_cells(response, selector="table"):
    return [
        [cell.get_text().strip() for cell in row.select("td")]
        for row in parse_html(response).select_one(selector).select("tbody tr")
    ]


def get_form_data(response):
    """Return the form data that a browser would submit from the unmodified form."""
    form = parse_html(response).select_one("main form")
    data = {field["name"]: field.get_text().removeprefix("\n") for field in form.select("textarea")}
    data |= {
        select["name"]: (select.select_one("[selected]") or select.option)["value"]
        for select in form.select("select")
    }
    for field in form.select("input[name]"):
        if field["type"] != "checkbox" or field.has_attr("checked"):
            data[field["name"]] = field.get("value", "on")
    return data


def run_queued_jobs():
    """Run the queued background jobs in this process, instead of in a worker."""
    for job in DBTaskResult.objects.order_by("enqueued_at"):
        job.claim("test")
        job.task.call(TaskContext(task_result=job.task_result), *job.args_kwargs["args"])
        job.delete()


def fetch_report_page(console, choices=None, slug="test"):
    url = f"/console/studies/{slug}/analysis/"
    response = console.post(url, {"kind": "real", "k": 2, **choices}) if choices else console.get(url)
    run_queued_jobs()
    return parse_html(console.get(response["Location"]))
