import base64
from pathlib import Path

import pytest

import reasonlab as rl
from reasonlab.wire.fault import MAX_MESSAGE
from tests.standins.replies import Said
from tests.standins.server import json_response

pytestmark = pytest.mark.usefixtures("notices")
SECRET = "Zq81xPv0Lm4Kd93TTa7w"


def everything_shown(model, notices, **options):
    runs = rl.sweep("q", model, "low", store="runs.db", **options)
    plan = rl.plan("q", model, "low", **options)
    return runs.to_csv() + plan.to_csv() + notices() + repr(model) + Path("runs.db").read_text("latin-1")


@pytest.mark.parametrize(
    "key", ["ollama", "EMPTY", "lm-studio", "not-needed", "not-a-real-key", "YOUR_API_KEY", "pull"]
)
def test_a_placeholder_key_is_an_ordinary_word(serve, key):
    answer = f"Run {key} pull"
    provider = rl.Provider("own", serve(Said(answer).to).url, api_key=key)
    runs = rl.sweep("q", rl.Model("m", provider), "low", expected=answer)
    assert (runs.answer[0], runs.score[0]) == (answer, 1)


@pytest.mark.parametrize("name", ["api-key=", ""])
def test_a_key_in_the_query_is_sent_and_never_shown(serve, notices, name):
    server = serve(lambda request: json_response({"error": f"Not allowed: {request.path}"}, 401))
    shown = everything_shown(rl.Model("m", rl.Provider("own", f"{server.url}?{name}{SECRET}")), notices)
    assert SECRET in server.requests[0].path
    assert "Not allowed" in shown
    assert SECRET not in shown


@pytest.mark.parametrize(
    "body",
    [
        {"api_key": SECRET},
        {"hf_token": SECRET},
        {"clientSecret": SECRET},
        {"api_keys": [SECRET]},
        {"provider": {"auth": {"access_token": SECRET}}},
    ],
)
def test_a_key_in_extra_body_is_sent_and_never_shown(hosted, notices, body):
    server, model = hosted(lambda request: json_response({"error": f"Bad request: {request.body}"}, 400))
    assert SECRET not in everything_shown(model, notices, extra_body=body)
    assert SECRET in str(server.bodies[0])


@pytest.mark.parametrize("before_the_cut", [6, 12, 19])
@pytest.mark.parametrize("as_json", [True, False])
def test_no_part_of_a_key_is_left_where_a_message_is_cut(serve, notices, before_the_cut, as_json):
    for prefix in range(0, 30, 5):
        message = "x" * (MAX_MESSAGE - before_the_cut - prefix) + SECRET
        response = json_response({"error": message}, 401)
        response.chunks = response.chunks if as_json else [message]
        provider = rl.Provider("own", serve(lambda _, response=response: response).url, api_key=SECRET)
        assert SECRET[:4] not in everything_shown(rl.Model("m", provider), notices)


def test_a_user_and_password_in_the_url_are_sent_as_basic_auth(serve, notices):
    server = serve()
    model = rl.Model("m", rl.Provider("own", server.url.replace("//", f"//ann:{SECRET}@")))
    assert SECRET not in everything_shown(model, notices)
    assert list(rl.load("runs.db").status) == ["ok"]
    assert server.requests[0].headers["authorization"] == f"Basic {base64.b64encode(f'ann:{SECRET}'.encode()).decode()}"


def test_a_password_and_a_key_together_are_refused(serve):
    provider = rl.Provider("own", serve().url.replace("//", "//ann:word@"), api_key=SECRET)
    with pytest.raises(rl.InputError, match="Keep one of them"):
        rl.sweep("q", rl.Model("m", provider), "low")


def test_a_key_that_is_also_in_the_path_is_not_stored(serve, notices):
    provider = rl.Provider("own", f"{serve().url}/{SECRET}", api_key=SECRET)
    assert SECRET not in everything_shown(rl.Model("m", provider), notices)


def test_ordinary_options_and_headers_are_no_secrets(serve):
    provider = rl.Provider("own", serve(Said("Use application/json").to).url, headers={"Accept": "application/json"})
    runs = rl.sweep("q", rl.Model("m", provider), "low", extra_body={"prompt_cache_key": "the-monday-batch"})
    assert (runs.answer[0], "the-monday-batch" in runs.options[0]) == ("Use application/json", True)
