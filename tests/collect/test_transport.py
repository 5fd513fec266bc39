"""What we ask of aiohttp: proxies, redirects, compression and large bodies."""

import base64
import gzip

import pytest

import reasonlab as rl
from tests.standins.replies import Said, obliging
from tests.standins.server import Response, json_response

pytestmark = pytest.mark.usefixtures("notices", "clock")


def address(server):
    return f"127.0.0.1:{server.server_port}"


@pytest.mark.parametrize(
    ("no_proxy", "is_direct"),
    [("127.0.0.1", True), ("other.example, {server}", True), ("*", True), ("other.example", False), ("{proxy}", False)],
)
def test_no_proxy_names_the_servers_that_are_called_directly(hosted, serve, monkeypatch, no_proxy, is_direct):
    proxy = serve()
    server, model = hosted()
    monkeypatch.setenv("HTTP_PROXY", f"http://{address(proxy)}")
    monkeypatch.setenv("NO_PROXY", no_proxy.format(server=address(server), proxy=address(proxy)))
    assert rl.sweep("q", model, "low").status[0] == "ok"
    assert (len(server.requests), len(proxy.requests)) == ((1, 0) if is_direct else (0, 1))


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_proxy_gets_its_user_and_password_beside_the_providers_key(hosted, serve, monkeypatch, scheme):
    proxy = serve()
    monkeypatch.setenv("HTTP_PROXY", f"{scheme}ann:p%40ss@{address(proxy)}")
    assert rl.sweep("q", hosted()[1], "low").status[0] == "ok"
    (request,) = proxy.requests
    assert request.headers["proxy-authorization"] == f"Basic {base64.b64encode(b'ann:p@ss').decode()}"
    assert request.headers["authorization"] == "Bearer acme-secret-key"


def test_a_proxy_that_refuses_a_tunnel_does_not_get_its_password_shown(serve, closed_url, monkeypatch, notices):
    monkeypatch.setenv("HTTPS_PROXY", f"http://ann:proxy-password@{address(serve())}")  # it knows no CONNECT
    model = rl.Model("m", rl.Provider("acme", closed_url.replace("http:", "https:")), efforts=["low"])
    runs = rl.sweep("q", model, retries=0)
    assert runs.error[0].startswith("Could not connect: 501")
    assert "proxy-password" not in runs.to_csv() + notices()


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(hosted, serve, status):
    elsewhere = serve()
    _, model = hosted(lambda _: json_response({}, status, location=f"{elsewhere.url}/chat/completions"))
    (row,) = rl.sweep("q", model, "low").itertuples()
    assert (row.status, row.attempts) == ("error", 1)
    assert f"HTTP {status}" in row.error
    assert elsewhere.requests == elsewhere.listings == []


@pytest.mark.parametrize("stream", [True, False])
def test_a_gzip_reply_is_read_though_none_was_asked_for(hosted, stream):
    def respond(request):
        text = "".join(chunk for chunk in obliging(request).chunks if isinstance(chunk, str))
        packed = gzip.compress(text.encode())
        return Response([packed[:30], packed[30:]], headers={"content-encoding": "gzip"})

    server, model = hosted(respond)
    (row,) = rl.sweep("q", model, "low", stream=stream).itertuples()
    assert (row.status, row.answer) == ("ok", Said.answer)
    assert server.requests[0].headers["accept-encoding"] == "identity"


@pytest.mark.parametrize("stream", [True, False])
def test_a_body_over_a_megabyte_goes_out_and_comes_back_whole(hosted, stream):
    """aiohttp warns of so many plain bytes, and a warning fails a test."""
    prompt = "naïve " * 250_000 + "end"
    _, model = hosted(lambda request: Said(request.prompt).to(request))
    (row,) = rl.sweep(prompt, model, "low", stream=stream).itertuples()
    is_whole = row.answer == prompt  # apart, since pytest would take minutes to show the difference
    assert (row.status, row.attempts, is_whole) == ("ok", 1, True)
