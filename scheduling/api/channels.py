from datetime import datetime
from typing import Literal

from scheduling import visible
from scheduling.actions import channels

from .endpoint import Call, operation
from .paging import PageQuery, page
from .shapes import Page, Shape, pick


class Channel(Shape):
    """Its URL is never shown."""

    name: str
    service: str
    shared: bool
    created_at: datetime


class Channels(Page):
    channels: list[Channel]


class ChannelTest(Shape):
    ok: Literal[True]


@operation(query=PageQuery)
def list_channels(call: Call) -> Channels:
    """List the channels that you can be notified through."""
    rows, paging = page(call, visible.channels(call.actor), "pk")
    return {"channels": [pick(Channel, channel) for channel in rows], **paging}


@operation(201, body=channels.ChannelInput)
def create_channel(call: Call) -> Channel:
    """Add a channel. Needs an admin token."""
    return pick(Channel, channels.create(call.actor, call.body))


@operation()
def get_channel(call: Call, name: str) -> Channel:
    """Read a channel."""
    return pick(Channel, channels.find(call.actor, name))


@operation(body=channels.ChannelEditInput)
def update_channel(call: Call, name: str) -> Channel:
    """Change a channel. Every `notify` follows a new name."""
    return pick(Channel, channels.update(call.actor, name, call.body))


@operation(204)
def delete_channel(call: Call, name: str) -> None:
    """Delete a channel, and take it out of every `notify`."""
    channels.delete(call.actor, name)


@operation()
def test_channel(call: Call, name: str) -> ChannelTest:
    """Send a message through a channel now. A 400 gives the cause."""
    channels.test(call.actor, name)
    return {"ok": True}
