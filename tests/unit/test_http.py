"""The gateway's HTTP, between a plain client and a plain server: with no fault, nothing differs."""

import asyncio
import gc
import gzip
import os
import sys
import zlib
from contextlib import asynccontextmanager

import aiohttp
import brotli
import pytest
from aiohttp import web
from yarl import URL

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Reply, Request
from faultkeep.gateway import connections
from faultkeep.gateway.authority import CertificateAuthority
from faultkeep.gateway.client import Pool, proxy_for
from faultkeep.gateway.models import upstream
from faultkeep.gateway.server import Gateway
from faultkeep.gateway.tunnel import Tunnel
from faultkeep.proxy.upstreams import Route, Upstreams

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CODINGS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}
TEXT = b'{"say": "' + b"hello " * 500 + b'"}'
GET = Request("GET", "", {}, b"")


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.setattr(upstream, "_VERSIONS", {})
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("SSL_CERT")]:
        monkeypatch.delenv(name)


@asynccontextmanager
async def serving(answer=lambda _: web.Response(), ssl=None):
    """A server's URL, and the requests that it has had, each with its body."""
    seen = []

    async def handle(request):
        seen.append((request, await request.read()))
        return answer(request)

    runner = web.ServerRunner(web.Server(handle, auto_decompress=False), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=ssl).start()
    try:
        yield f"http{'s' if ssl else ''}://127.0.0.1:{runner.addresses[0][1]}", seen
    finally:
        await runner.cleanup()


@asynccontextmanager
async def relaying(target, *, at_once=False):
    """A client, the URL of a gateway that forwards to `target`, and the requests as the gateway read them."""
    read, tasks = [], []

    async def relay(exchange):
        read.append(request := exchange.request)
        await exchange.send(await pool.send("it", target + request.path, request, {}), at_once=at_once)

    async with Gateway() as gateway, Pool() as pool, aiohttp.ClientSession(auto_decompress=False) as client:
        with gateway.root_route(lambda exchange: tasks.append(asyncio.create_task(relay(exchange)))) as url:
            yield client, url, read
            await asyncio.gather(*tasks)


@pytest.mark.parametrize("at_once", [False, True])
async def test_repeated_headers_arrive_one_by_one_in_both_directions(at_once):
    cookies = ["session=one; Expires=Wed, 21 Oct 2099 07:28:00 GMT", "csrf=two"]
    async with (
        serving(lambda _: web.Response(headers=[("Set-Cookie", one) for one in cookies])) as (target, seen),
        relaying(target, at_once=at_once) as (client, url, _),
        client.get(url, headers=[("X-Tag", "a, b"), ("X-Tag", "c")]) as reply,
    ):
        assert reply.headers.getall("set-cookie") == cookies
        assert seen[0][0].headers.getall("x-tag") == ["a, b", "c"]


@pytest.mark.parametrize(
    "path", ["/a%2Fb/%7e%c3%A9?q=a+b%20c&q=%2f&empty=&bare", "/a//./b?", "/m:go?f[a]={1}|2", "/%zz"]
)
async def test_a_path_and_its_query_are_forwarded_as_they_were_written(path):
    async with serving() as (target, seen), Pool() as pool:
        await (await pool.send("it", target + path, GET, {})).read()
        async with relaying(target) as (client, url, _), client.get(written := URL(url + path, encoded=True)):
            assert [request.raw_path for request, _ in seen] == [path, written.raw_path_qs]


@pytest.mark.parametrize("coding", CODINGS)
async def test_a_compressed_body_is_read_and_a_request_goes_on_as_it_came(coding):
    packed, headers = CODINGS[coding](TEXT), {"content-encoding": coding}
    async with (
        serving(lambda _: web.Response(body=packed, headers=headers)) as (target, seen),
        relaying(target) as (client, url, read),
        client.post(url, data=packed, headers={**headers, "accept-encoding": f"{coding}, unheard"}) as reply,
    ):
        assert (read[0].body, await reply.read(), reply.headers.get("content-encoding")) == (TEXT, TEXT, None)
        request, body = seen[0]
        assert (body, request.headers["content-encoding"], request.headers["accept-encoding"]) == (
            packed,
            coding,
            coding,
        )


async def test_a_compressed_request_that_was_edited_goes_on_plain():
    sent = connections.decompressed(Request("POST", "", {"content-encoding": "gzip"}, gzip.compress(TEXT)))
    async with serving() as (target, seen), Pool() as pool:
        await pool.send("it", target, Request("POST", "", sent.headers, b"edited", sent.compressed), {})
    assert (seen[0][1], seen[0][0].headers.get("content-encoding")) == (b"edited", None)


@pytest.mark.parametrize(("coding", "body"), [("gzip", b"no gzip"), ("unheard", b"?"), ("zstd", zstd.compress(TEXT))])
async def test_a_request_that_cannot_be_inflated_is_passed_on_as_it_is(coding, body, monkeypatch):
    monkeypatch.setattr(connections, "LARGEST_BODY", 100)
    async with (
        serving() as (target, seen),
        relaying(target) as (client, url, read),
        client.post(url, data=body, headers={"content-encoding": coding}),
    ):
        assert (read[0].body, seen[0][1], seen[0][0].headers["content-encoding"]) == (body, body, coding)


@pytest.mark.parametrize("coding", CODINGS)
async def test_a_reply_that_inflates_past_the_limit_is_broken_off(coding, monkeypatch):
    monkeypatch.setattr(connections, "LARGEST_BODY", 100)
    headers = {"content-encoding": coding}
    async with serving(lambda _: web.Response(body=CODINGS[coding](TEXT), headers=headers)) as (url, _), Pool() as pool:
        with pytest.raises(BrokenReply, match="inflates to more than 100 bytes"):
            await (await pool.send("it", url, GET, {})).read()


@pytest.mark.parametrize("at_once", [False, True])
async def test_the_reply_to_head_keeps_its_length(at_once):
    async with (
        serving(lambda _: web.Response(body=TEXT)) as (target, _),
        relaying(target, at_once=at_once) as (client, url, _),
        client.head(url) as reply,
    ):
        assert reply.headers["content-length"] == str(len(TEXT))


async def test_a_connection_is_used_again_and_closed_when_idle_or_unread(monkeypatch):
    monkeypatch.setattr(connections, "_KEEP_ALIVE", 0.2)
    transports = []
    async with serving(lambda one: transports.append(one.transport) or web.Response()) as (url, _), Pool() as pool:
        await (await pool.send("it", url, GET, {})).read()
        await pool.send("it", url, GET, {})
        gc.collect()
        await (await pool.send("it", url, GET, {})).read()
        assert transports[0] is transports[1] is not transports[2]
        async with asyncio.timeout(30):
            while not all(one.is_closing() for one in transports):
                await asyncio.sleep(0.01)


async def test_a_password_in_the_url_signs_in_and_no_error_quotes_a_credential():
    async with serving() as (url, seen), Pool() as pool:
        await pool.send("it", url.replace("//", "//me:p%40ss@"), GET, {"Authorization": "other"})
        assert seen[0][0].headers.getall("authorization") == ["Basic bWU6cEBzcw=="]
        with pytest.raises(Unavailable, match="a header has a character") as refused:
            await pool.send("it", url.replace("//", "//me:hunter2@"), GET, {"x-key": "hunter2\nx: y"})
        assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    ("settings", "url", "expected"),
    [
        ({"HTTPS_PROXY": "proxy.test:3128"}, "https://api.test", "http://proxy.test:3128"),
        ({"HTTPS_PROXY": "proxy.test:3128"}, "http://api.test", None),
        ({"ALL_PROXY": "socks5://proxy.test:1080"}, "https://api.test", "socks5://proxy.test:1080"),
        ({"ALL_PROXY": "http://all.test", "https_proxy": "http://own.test"}, "https://api.test", "http://own.test"),
        ({"ALL_PROXY": "proxy.test", "NO_PROXY": "other.test, .api.test"}, "https://eu.api.test", None),
        ({"ALL_PROXY": "proxy.test", "NO_PROXY": "api.test:8443"}, "https://api.test:8443", None),
        ({"ALL_PROXY": "proxy.test"}, "http://127.0.0.2:8000", None),
        ({"ALL_PROXY": "proxy.test"}, "https://localhost", None),
    ],
)
def test_proxy_settings_mean_what_they_do_to_the_sdks(settings, url, expected, monkeypatch):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert proxy_for(url) == expected


async def test_plain_http_goes_through_a_proxy_given_as_host_and_port(monkeypatch):
    async with serving() as (proxy, seen), Pool() as pool:
        monkeypatch.setenv("ALL_PROXY", proxy.removeprefix("http://"))
        await pool.send("it", "http://api.test/a%2Fb?c", GET, {})
    assert (seen[0][0].headers["host"], seen[0][0].rel_url.raw_path_qs) == ("api.test", "/a%2Fb?c")


async def test_https_goes_through_a_proxy_and_trusts_only_what_the_environment_does(monkeypatch, tmp_path):
    authority, tasks = CertificateAuthority.open(tmp_path, ["api.test"]), []

    def echo(exchange):
        tasks.append(asyncio.create_task(exchange.send(Reply.of(200, exchange.request.path.encode()))))

    async with Gateway() as gateway:
        with gateway.tunnel(Tunnel("api.test:443".__eq__, lambda _: authority.context, echo), "password") as proxy:
            monkeypatch.setenv("HTTPS_PROXY", proxy)
            async with Pool() as pool:
                with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
                    await pool.send("it", "https://api.test/", GET, {})
            monkeypatch.setenv("SSL_CERT_FILE", str(authority.certificate))
            async with Pool() as pool:
                for path in ("/a%2Fb", "/again"):
                    assert await (await pool.send("it", f"https://api.test{path}", GET, {})).read() == [path.encode()]


@pytest.mark.parametrize("proxied", [False, True])
@pytest.mark.parametrize(
    ("base", "path", "tried"),
    [
        ("/openai/deployments/main", "/v1/chat/completions", ["/openai/deployments/main/chat/completions"]),
        ("/api", "/v1/embeddings?a=%2F", ["/api/embeddings?a=%2F", "/api/v1/embeddings?a=%2F"]),
        ("", "/v1/responses", ["/v1/responses"]),
        ("", "/v1/chat/completions", ["/v1/chat/completions", "/chat/completions"]),
        ("/anthropic", "/v1/messages", ["/anthropic/v1/messages"]),
        ("/api/v2", "/v1/responses", ["/api/v2/responses"]),
    ],
)
async def test_a_base_url_gets_a_version_only_if_it_needs_one(base, path, tried, proxied):
    request = Request("POST", path, {}, b"{}")
    async with (
        serving(lambda one: web.Response(status=200 if one.raw_path == tried[-1] else 404)) as (url, seen),
        Pool() as pool,
    ):
        route = Route(Upstreams([url + base], {}).all[0], request, verbatim=False, environ={})
        for _ in range(2):
            sent = route.send(pool, request) if proxied else upstream.Upstream(url + base, {}, pool).send(request)
            assert (await sent).status == 200
    assert [one.raw_path for one, _ in seen] == [*tried, tried[-1]]
