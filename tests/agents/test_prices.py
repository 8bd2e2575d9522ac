import pytest

from sessions_app.agents.acp import Acp
from sessions_app.agents.chat import Chat
from sessions_app.agents.chat.client import Client
from sessions_app.agents.chat.model import Model
from sessions_app.agents.protocol import Usage

MILLION = 1_000_000


def has_price(spec, model):
    return spec.why_unpriced("model", model, in_fresh_session=False) == ""


def usage(spec, body):
    model = Model(spec, Client(spec), spec.model)
    return model.usage(model.dialect.read({"choices": [{"message": {}}], "content": [], "usage": body}))


@pytest.mark.parametrize(
    ("fields", "priced"),
    [
        ({"model": "gpt-4o-mini"}, True),
        ({"model": "claude-haiku-4-5", "provider": "anthropic"}, True),
        ({"model": "openai/gpt-4o-mini", "url": "https://openrouter.ai/api/v1"}, True),
        ({"model": "no-such-model"}, False),
        ({"model": "gpt-4o-mini", "url": "http://127.0.0.1:8080/v1"}, False),
        ({"model": "claude-haiku-4-5", "provider": "anthropic", "url": "https://models.invalid/v1"}, False),
    ],
)
def test_only_a_known_model_at_its_provider_has_a_price(fields, priced):
    spec = Chat(**fields)
    assert has_price(spec, "") is priced
    counts = {"prompt_tokens": 9, "completion_tokens": 9, "input_tokens": 9, "output_tokens": 9}
    assert (usage(spec, counts).cost_usd is not None) is priced


def test_an_override_is_priced_in_place_of_the_agents_model():
    assert not has_price(Chat(model="gpt-4o-mini"), "no-such-model")


def test_only_chat_agents_are_priced_by_the_list():
    assert Acp(model="gpt-4o-mini").why_unpriced("coder", "", in_fresh_session=True) is None


def test_openais_cached_tokens_cost_less():
    body = {"prompt_tokens": 2 * MILLION, "completion_tokens": MILLION}
    body["prompt_tokens_details"] = {"cached_tokens": MILLION}
    found = usage(Chat(model="gpt-4o-mini"), body)
    assert found == Usage(2 * MILLION, MILLION, pytest.approx(0.15 + 0.075 + 0.60))


def test_anthropics_cached_tokens_and_searches_are_counted():
    body = {"input_tokens": 10_000, "cache_read_input_tokens": 10_000, "output_tokens": 10_000}
    body["server_tool_use"] = {"web_search_requests": 2}
    found = usage(Chat(provider="anthropic", model="claude-haiku-4-5"), body)
    assert found == Usage(20_000, 10_000, pytest.approx(0.01 + 0.001 + 0.05 + 0.02))


def test_what_a_server_reports_wins_and_what_it_leaves_out_is_unknown():
    spec = Chat(model="gpt-4o-mini")
    assert usage(spec, {"prompt_tokens": 1, "completion_tokens": 1, "cost": 3}).cost_usd == 3
    assert usage(spec, None) == Usage(None, None, None)
