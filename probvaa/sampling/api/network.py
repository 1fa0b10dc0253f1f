"""What the SDKs have in common, since all of them send with httpx2."""

from collections.abc import Callable

import httpx2

from probvaa.sampling.api.address import KEY_HEADERS, Address

NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
"""After one of these errors, the request cannot have reached the server."""
SECONDS_TO_CONNECT = 5.0


def timeouts(seconds: float) -> httpx2.Timeout:
    """Return a timeout under which an address that never answers still fails soon."""
    return httpx2.Timeout(seconds, connect=SECONDS_TO_CONNECT)


def redirect_guard(address: Address) -> Callable[[httpx2.Request], None]:
    """Return a request hook that sends the key and the user's headers only to their own server.

    The SDKs follow redirects, and httpx2 then removes only the `Authorization` header.
    """
    own = httpx2.URL(address.url)

    def guard(request: httpx2.Request) -> None:
        url = request.url
        if (url.host, url.port) != (own.host, own.port) or url.scheme not in (own.scheme, "https"):
            for name in (*KEY_HEADERS, *address.headers):
                request.headers.pop(name, None)

    return guard
