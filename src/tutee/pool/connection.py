"""Requests to a pool's server, with time-outs, retries and a count of their bytes."""

import os
import ssl
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import httpx

from tutee.errors import TuteeError
from tutee.files import explained
from tutee.pool.keeper import STATUSES

PAUSES = (0.25, 0.5, 1, 2, 4)
"""Seconds before each further try. Together they outlast a server's restart."""
CONNECT_SECONDS, READ_SECONDS, WRITE_SECONDS = 5, 30, 1800
_BUSY = (502, 503, 504)


class Connection:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token, self.bytes_moved = url.rstrip("/"), token, 0

    def send(self, method: str, path: str, took_effect: Callable[[], bool] | None = None, **options: Any) -> bytes:
        """The answer's body.

        A change comes with `took_effect`, since a try whose answer was lost may have made it. The body is then empty.
        """
        timeout = httpx.Timeout(WRITE_SECONDS if took_effect else READ_SECONDS, connect=CONNECT_SECONDS)
        headers = {"Authorization": f"Bearer {self.token}", **options.pop("headers", {})}
        with explained(f"use the certificates in SSL_CERT_FILE, {(authority := os.environ.get('SSL_CERT_FILE'))}"):
            client = _client(os.getpid(), authority)
        for attempt, pause in enumerate((0, *PAUSES)):
            time.sleep(pause)
            try:
                response = client.request(method, self.url + path, headers=headers, timeout=timeout, **options)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
                raise TuteeError(
                    f"{self.url} is not a pool's URL: write it as http://HOST:PORT or https://..."
                ) from error
            except (httpx.RequestError, OSError) as error:
                reason = str(error) or type(error).__name__
                if _is_about_tls(error):
                    raise TuteeError(
                        f"cannot talk TLS with {self.url} ({reason}): check https or http, and set SSL_CERT_FILE to "
                        "the certificate of a private authority"
                    ) from error
                if isinstance(error, httpx.TimeoutException) and attempt:
                    break
                continue
            self.bytes_moved += _size(response)
            if response.is_success:
                return response.content
            if attempt and took_effect and response.is_client_error and took_effect():
                return b""
            if response.status_code not in _BUSY:
                raise self._refusal(response)
            reason = response.reason_phrase
        raise TuteeError(f"cannot reach {self.url} ({reason}): check the URL, http or https, and that tutee serve runs")

    def _refusal(self, response: httpx.Response) -> TuteeError:
        try:
            detail = str(response.json()["detail"])
        except (ValueError, KeyError, TypeError):
            detail = response.reason_phrase
        if detail == response.reason_phrase:
            return TuteeError(f"{self.url} answers {response.status_code} {detail}: is it a pool's URL?")
        return STATUSES.get(response.status_code, TuteeError)(detail)


@lru_cache(maxsize=1)
def _client(process: int, authority: str | None) -> httpx.Client:
    """One for all pools and threads, so that connections are reused. A forked process must not share them."""
    return httpx.Client()


def _is_about_tls(error: BaseException | None) -> bool:
    """A connection that was merely cut is tried again."""
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error is not None and not isinstance(error, ssl.SSLEOFError | ssl.SSLSyscallError | ssl.SSLZeroReturnError)


def _size(response: httpx.Response) -> int:
    """A request and its answer as HTTP/1.1 spells them."""
    request = response.request
    first_lines = f"{request.method} {request.url.raw_path.decode()} HTTP/1.1", f"HTTP/1.1 200 {response.reason_phrase}"
    headers = sum(len(name) + len(value) + 4 for name, value in (*request.headers.raw, *response.headers.raw))
    return sum(len(line) + 4 for line in first_lines) + headers + len(request.content) + response.num_bytes_downloaded
