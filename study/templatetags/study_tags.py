"""Template tags and filters for Markdown, the study's wording, static URLs and durations."""

from functools import lru_cache

from django import template
from django.conf import settings
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

register = template.Library()

# Images are disabled because they would send requests to third parties.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


@register.filter(name="markdown")
@lru_cache(maxsize=512)
def render_markdown(text: str) -> SafeString:
    return SafeString(_MARKDOWN.render(text))


@register.simple_tag(name="say", takes_context=True)
def translate_message(context: template.Context, key: str, **values: object) -> str:
    return str(context["study"].translate(key, **values))


@register.simple_tag(name="static")
def get_static_url(path: str) -> str:
    """Replace Django's `static` tag, which calls the storage backend on every render."""
    return f"{settings.STATIC_URL}{path}"


@register.filter(name="clock")
def format_duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    minutes, remaining_seconds = divmod(round(seconds), 60)
    return f"{minutes}:{remaining_seconds:02}"


@register.filter(name="spaced")
def replace_underscores(name: str) -> str:
    return name.replace("_", " ")
