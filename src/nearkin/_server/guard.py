"""Let in only the page that the printed address opened."""

from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"

#: The page may load its own files and nothing else. With Trusted Types and no policy,
#: the browser also refuses to turn any text into markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Checks each request's host, origin and token, and adds the protective headers.

    The token is the first part of every path. A cookie would be simpler, but a browser
    sends that to every port of a host, and so to other users' programs. A `ticket` in
    the token's place leads to the page once.
    """

    def __init__(self, app: ASGIApp, token: str, port: int, ticket: str | None) -> None:
        self._app, self._token, self._ticket = app, token, ticket
        ending = "" if port == 80 else f":{port}"
        self._hosts = {HOST + ending, "localhost" + ending}

    def _answerer(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        # Another site can make its own name lead here, but cannot hide that name.
        if (host := headers.get("host")) not in self._hosts:
            return PlainTextResponse(f"This page is served only as {HOST}.", 403)
        if headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("Other sites may not use this page.", 403)
        given = scope["path"].removeprefix("/").partition("/")[0]
        given = given.encode(errors="replace")
        if compare_digest(given, self._token.encode()):
            return self._app
        if self._ticket and compare_digest(given, self._ticket.encode()):
            self._ticket = None
            return RedirectResponse(f"/{self._token}/")
        return PlainTextResponse(
            "Open the whole address that 'nearkin serve' printed. It is a new one "
            "after each start.",
            403,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._answerer(scope)(scope, receive, send_protected)
