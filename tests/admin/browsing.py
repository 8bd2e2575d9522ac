"""The admin as a browser without scripts uses it: forms are read from the page and sent back whole."""

from html import unescape
from html.parser import HTMLParser

from django.test import Client

from scheduling.admin.columns import address


class Form(HTMLParser):
    """What submitting the page's main form would send."""

    def __init__(self, response):
        super().__init__()
        self.values, self.open = {}, None
        self.feed(response.text.partition("<main")[2].rpartition("<form")[2])

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag in {"textarea", "select"}:
            self.open = tag, attrs["name"]
            self.values[attrs["name"]] = "" if tag == "textarea" else None
        elif tag == "option" and ("selected" in attrs or self.values[self.open[1]] is None):
            self.values[self.open[1]] = attrs["value"]
        elif tag == "input" and attrs["type"] == "checkbox":
            if "checked" in attrs:
                self.values[attrs["name"]] = attrs.get("value", "on")
        elif tag == "input" and attrs["name"] == "_selected_action":
            self.values.setdefault(attrs["name"], []).append(attrs["value"])
        elif tag == "input" and attrs["type"] != "submit":
            self.values[attrs["name"]] = attrs.get("value", "").replace("\n", "\r\n")

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in {"textarea", "select"}:
            self.open = None


class Admin(Client):
    def list(self, model, **query):
        return self.get(address(model, "changelist"), query)

    def rows(self, model, **query):
        return list(self.list(model, **query).context["cl"].result_list)

    def open(self, row):
        return self.get(address(row, "change", row.pk))

    def open_form(self, row):
        page = self.open(row)
        return self.get(page.context["links"]["Edit"]) if "Edit" in page.context["links"] else page

    def submit(self, page, **typed):
        response = self.post(page.wsgi_request.get_full_path(), Form(page).values | typed)
        return self.get(response.url) if response.status_code == 302 else response

    def add(self, model, owner="", **typed):
        return self.submit(self.get(address(model, "add"), {"owner": owner} if owner else {}), **typed)

    def edit(self, row, **typed):
        return self.submit(self.open_form(row), **typed)

    def choose(self, action, *rows, **more):
        chosen = {"action": action, "index": 0, "_selected_action": [row.pk for row in rows], **more}
        return self.post(address(rows[0], "changelist"), chosen, follow=True)

    def act(self, action, *rows):
        """Says yes where it asks, and returns what it then tells."""
        page = self.choose(action, *rows)
        return told(self.submit(page, post="yes") if "warning" in page.context else page)


def told(page):
    return [str(message) for message in page.context["messages"]]


def errors(page):
    form = page.context["adminform"].form if "adminform" in page.context else page.context["form"]
    return {name: " ".join(texts) for name, texts in form.errors.items()}


def text(page):
    return unescape(page.text)
