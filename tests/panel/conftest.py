from html.parser import HTMLParser

import pytest


@pytest.fixture
def panel(client, user):
    """A client that is signed in as the administrator."""
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


class Fields(HTMLParser):
    """The values of each form on a page."""

    def __init__(self):
        super().__init__()
        self.forms, self.select, self.textarea = [], None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name")
        if tag == "form":
            self.forms.append({})
        elif tag == "input" and name and (given.get("type") != "checkbox" or "checked" in given):
            default = "on" if given.get("type") == "checkbox" else ""
            self.forms[-1].setdefault(name, []).append(given.get("value", default))
        elif tag in {"select", "textarea"}:
            setattr(self, tag, name)
        elif tag == "option" and self.select and ("selected" in given or self.select not in self.forms[-1]):
            self.forms[-1][self.select] = [given["value"]]

    def handle_data(self, data):
        if self.textarea:
            self.forms[-1][self.textarea] = [data.removeprefix("\n")]

    def handle_endtag(self, tag):
        self.textarea = None
        self.select = None if tag == "select" else self.select


@pytest.fixture
def form_at(panel):
    """The values of the form at a path that has a certain field, as a browser would send them."""

    def read(path, having):
        fields = Fields()
        fields.feed(panel.get(path).text)
        form = [form for form in fields.forms if having in form][-1]
        return {name: [value.replace("\n", "\r\n") for value in values] for name, values in form.items()}

    return read
