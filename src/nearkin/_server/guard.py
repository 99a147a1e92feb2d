"""Let in only the page that the printed address opened."""

from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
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
    sends that to every port of a host, and so to other users' programs.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        ending = "" if port == 80 else f":{port}"
        self._hosts = {HOST + ending, "localhost" + ending}

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        # Another site can make its own name lead here, but cannot hide that name.
        if (host := headers.get("host")) not in self._hosts:
            return f"This page is served only as {HOST}."
        if headers.get("origin") not in (None, f"http://{host}"):
            return "Other sites may not use this page."
        token = scope["path"].removeprefix("/").partition("/")[0]
        if not compare_digest(token.encode(errors="replace"), self._token):
            return (
                "Open the whole address that 'nearkin serve' printed. It is a new one "
                "after each start."
            )
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        objection = self._objection(scope)
        app = self._app if objection is None else PlainTextResponse(objection, 403)
        await app(scope, receive, send_protected)
