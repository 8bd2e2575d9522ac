import pytest

from scheduling.actions import sessions
from scheduling.models import Run
from sessions_app.models import Message


@pytest.fixture
def session(actor, agent):
    return sessions.open_session(actor, {})


def say(panel, session, text):
    return panel.post(f"/sessions/{session.pk}/messages", {"text": text}, follow=True).text


def test_a_typed_turn_shows_its_progress_and_its_failure_with_retry(panel, session, engine):
    assert "Waiting for its turn" in say(panel, session, "Hello")
    runs = engine.start()
    assert "Working…" in panel.get(f"/sessions/{session.pk}").text
    engine.fail(runs, reason="The model is gone.")

    page = say(panel, session, "/schedule list")
    assert page.index("The model is gone.") < page.index("/retry") < page.index("has no schedules")

    panel.post(f"/runs/{runs[0].pk}/retry")
    engine.deliver("Hi")
    assert "/retry" not in panel.get(f"/sessions/{session.pk}").text
    assert "<p>Hi</p>" in panel.get(f"/runs/{Run.objects.latest('pk').pk}").text


def test_a_scheduled_turn_is_labelled_with_its_schedule_and_lateness(
    panel, session, make_schedule, engine, clock
):
    make_schedule(title="Error watch", session=str(session.pk))
    clock.shift(600 + 180)
    engine.deliver()
    label = panel.get(f"/sessions/{session.pk}").text.partition('class="turn-label"')[2].partition("</p>")[0]
    assert "Error watch" in label
    assert "3 min late" in label


def test_a_message_that_is_refused_stays_in_the_box(panel, session):
    page = say(panel, session, "x" * 16_001)
    assert "at most 16,000 characters" in page
    assert "x" * 16_001 in page


def test_a_long_session_is_read_in_stretches_that_leave_nothing_out(panel, session):
    Message.objects.bulk_create(
        Message(session=session, key=f"m{n}", turn=1000 + n // 7, role="assistant", text=str(n))
        for n in range(150)
    )
    seen, query = [], {}
    for _ in range(3):
        transcript = panel.get(f"/sessions/{session.pk}", query).context["transcript"]
        seen[:0] = [message.excerpt for turn in transcript.turns for message in turn.messages]
        query = {"before": transcript.start}
    assert seen == [str(n) for n in range(150)]
    assert not transcript.has_earlier


@pytest.mark.parametrize("names", ["a", "ab"])
def test_the_digest_quotes_findings_without_their_marks(panel, actor, make_schedule, engine, clock, names):
    for name in names:
        make_schedule(name=f"_{name}_")
    clock.shift(600)
    engine.deliver(f"## News\n\n`<b>` is **up**. **SQLite {'in production ' * 20}**")
    page = panel.get(f"/sessions/{sessions.open_session(actor, {}).pk}").text
    for name in names:
        assert f"I ran _{name}_ and found: “News &lt;b&gt; is up. SQLite in production" in page
