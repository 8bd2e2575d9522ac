"""Whether a reply is a success."""

from collections.abc import Mapping

from scheduling.models import Run
from scheduling.transitions.outcome import Ending, Outcome
from sessions_app.agents.protocol import FAILED, MAX_REPLY_BYTES, NO_REPLY, Fault, Reply
from sessions_app.models import Agent
from sessions_app.text import one_line, storable

CUT_OFF = "The reply was cut off at the model's length limit."
# Models dress a keyword up as **NO_REPLY** or `FAILED:`.
DRESSING = " \t\r\n*_`\"'."


def judge(run: Run, reply: Reply, kind: str) -> Outcome:
    if len(reply.text) > MAX_REPLY_BYTES:
        return Outcome(
            run, Fault.RUN_FAILED, f"The reply is over {MAX_REPLY_BYTES:,} bytes.", usage=reply.usage
        )
    text = storable(reply.text)
    if kind == Agent.Kind.REMINDER:
        bare = text  # The user's own words, which are no report.
    elif (bare := text.strip(DRESSING)).upper() == NO_REPLY:
        text = NO_REPLY

    if not text.strip():
        problem, text = f"{CUT_OFF} It had no text." if reply.cut_off else "The agent's reply was empty.", ""
    elif kind != Agent.Kind.REMINDER and bare[:20].replace("*", "").startswith(FAILED):
        problem = f"The agent reported a failure: {one_line(bare.partition(':')[2].lstrip(DRESSING), 500)}"
    else:
        problem = _unmet(run.terms.get("expect", {}), text)

    if problem:
        return Outcome(run, Fault.RUN_FAILED, problem, text, reply.usage)
    if reply.cut_off:
        return Outcome(run, Ending.SUCCEEDED, CUT_OFF, f"{text}\n\n[{CUT_OFF}]", reply.usage)
    return Outcome(run, Ending.SUCCEEDED, "", text, reply.usage)


def _unmet(expect: Mapping[str, str], text: str) -> str:
    if (wanted := expect.get("contains")) and wanted.casefold() not in text.casefold():
        return f"The reply should contain “{wanted}”, and doesn't."
    if (unwanted := expect.get("lacks")) and unwanted.casefold() in text.casefold():
        return f"The reply contains “{unwanted}”, and shouldn't."
    return ""
