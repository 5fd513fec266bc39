"""A key goes only to the address that was set beside it."""

import os
from pathlib import Path

import pytest

import reasonlab as rl
from reasonlab.catalog.provider import find_provider

USUAL, GATEWAY, OTHER = "https://api.openai.com/v1", "https://gateway.example/v1", "https://other.example/v1"


@pytest.fixture
def configure(monkeypatch):
    def set_variables(shell, file):
        for name in [name for name in os.environ if name.endswith("_BASE_URL")]:
            monkeypatch.delenv(name)
        for name, value in shell.items():
            monkeypatch.setenv(name, value)
        Path(".env").write_text("".join(f"{name}={value}\n" for name, value in file.items()))

    return set_variables


def openai(address, key):
    variables = {"OPENAI_BASE_URL": address, "OPENAI_API_KEY": key}
    return {name: value for name, value in variables.items() if value}


@pytest.mark.parametrize(
    ("shell", "file", "used"),
    [
        ((None, "shell"), (None, "file"), (USUAL, "shell")),
        ((None, None), (None, "file"), (USUAL, "file")),
        ((None, "shell"), (GATEWAY, "file"), (GATEWAY, "file")),
        ((None, "shell"), (GATEWAY, None), (GATEWAY, None)),
        ((None, "shell"), (f"{USUAL}/", None), (USUAL, "shell")),
        ((GATEWAY, None), (None, "file"), (GATEWAY, None)),
        ((GATEWAY, None), (OTHER, "file"), (GATEWAY, None)),
        ((GATEWAY, "shell"), (OTHER, "file"), (GATEWAY, "shell")),
        ((USUAL, None), (GATEWAY, "file"), (USUAL, None)),
        ((GATEWAY, "shell"), (GATEWAY, "file"), (GATEWAY, "file")),  # as `load_dotenv` leaves them
        ((None, "shell"), (GATEWAY, "${OPENAI_API_KEY}"), (GATEWAY, "shell")),
    ],
)
def test_a_key_is_paired_with_its_own_address(configure, shell, file, used):
    configure(openai(*shell), openai(*file))
    provider = find_provider("openai")
    assert (provider.base_url, provider.api_key) == used


def test_the_error_says_where_the_key_must_be_and_no_request_has_the_other(configure, serve):
    server = serve()
    configure(openai(None, "my-own-key-1234"), openai(server.url, None))
    with pytest.raises(rl.InputError, match=r"Set OPENAI_API_KEY in \.env, where its address is set"):
        rl.sweep("q", "openai/gpt-5.2", "low")
    assert server.requests == []
    assert all("authorization" not in request.headers for request in server.listings)


def test_azures_own_variables_follow_the_same_rule(configure):
    configure({"AZURE_OPENAI_API_KEY": "shell"}, {"AZURE_OPENAI_ENDPOINT": GATEWAY, "AZURE_API_KEY": "file"})
    assert find_provider("azure").api_key == "file"


def test_a_region_may_be_set_apart_from_the_key_and_cannot_name_another_host(configure):
    configure({"AWS_BEARER_TOKEN_BEDROCK": "shell"}, {"AWS_REGION": "eu-west-1"})
    provider = find_provider("bedrock")
    assert ("eu-west-1" in provider.base_url, provider.api_key) == (True, "shell")
    configure({}, {"AWS_REGION": "other.example/"})
    with pytest.raises(rl.InputError, match="must name a region"):
        find_provider("bedrock")
