"""One request to an OpenAI-compatible server, with its retries. It changes nothing shared, so threads may overlap."""

import logging
import random
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import monotonic, time
from typing import Any
from urllib.parse import urlsplit

import openai

from shotwright.cancel import pause, waiting_for
from shotwright.errors import Stopped
from shotwright.models.endpoint_settings import Access, Endpoint

FIRST_WAIT_SECONDS = 2.0
MAX_WAIT_SECONDS = 120.0
MAX_REPLY_BYTES = 4_000_000
QUOTED_CHARACTERS = 300
PASSING_STATUSES = (408, 409, 429)  # and all from 500
STREAM_MARK = "X-Stainless-Raw-Response"  # by which the library knows to leave the body to us
LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Failure:
    reason: str
    passing: bool = True
    wait_seconds: float = 0.0  # as the server asks


class Client:
    def __init__(self, endpoint: Endpoint, access: Access) -> None:
        self._endpoint, self._access = endpoint, access
        # These log addresses, and whatever a server echoes.
        for name in ("httpx", "httpx2", "httpcore", "httpcore2", "openai"):
            logging.getLogger(name).setLevel(logging.WARNING)
        transport = openai.DefaultHttpxClient(
            follow_redirects=False,
            event_hooks={"request": [self._set_headers]},
            trust_env=urlsplit(access.url).hostname not in LOOPBACK,  # a proxy has no business with a local server
        )
        client = openai.OpenAI(
            base_url=access.url,
            api_key="unused",
            timeout=endpoint.timeout_seconds,
            max_retries=0,
            http_client=transport,
        )
        self._create = client.chat.completions.with_streaming_response.create

    def _set_headers(self, request: Any) -> None:
        """These and no others: the library adds whatever the OPENAI_* variables hold, whoever the server is."""
        headers = {"Host": request.url.netloc.decode(), "Content-Length": str(len(request.content))}
        headers |= {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "shotwright"}
        headers[STREAM_MARK] = request.headers[STREAM_MARK]
        if self._access.authorization:
            headers["Authorization"] = self._access.authorization
        request.headers.clear()
        request.headers.update(headers)

    def post(self, request: dict[str, Any], retries: int) -> bytes | Failure:
        """The reply's body. Raises `Stopped` if the key or the address is plainly wrong."""
        result = waiting_for(lambda: self._try(request))
        for retry in range(retries):
            if not (isinstance(result, Failure) and result.passing):
                break
            # Spread out, or requests that were turned away together would come back together.
            backoff = FIRST_WAIT_SECONDS * 2**retry * random.SystemRandom().uniform(0.75, 1)
            pause(min(max(backoff, result.wait_seconds), MAX_WAIT_SECONDS))
            result = waiting_for(lambda: self._try(request))
        return result

    def _try(self, request: dict[str, Any]) -> bytes | Failure:
        # The library's time-out is for silence, and a server may send white space for ever.
        deadline = monotonic() + self._endpoint.timeout_seconds
        late = Failure(f"no reply in {self._endpoint.timeout_seconds:g} seconds")
        try:
            with self._create(**request) as response:
                body = bytearray()
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        return Failure("a reply without end")
                    if monotonic() > deadline:
                        return late
                return bytes(body)
        except openai.APITimeoutError:
            return late
        except openai.APIStatusError as error:
            refusal = error
        except Exception as error:  # a body that breaks off raises the transport's own errors
            return Failure(f"no connection ({self._quote(error.__cause__ or error)})")
        return self._judge(refusal)  # out here, so that no traceback carries the server's words

    def _judge(self, error: openai.APIStatusError) -> Failure:
        endpoint, status = self._endpoint, error.status_code
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        reason = f"HTTP {status}: {self._quote(said)}"
        if status == 401:  # such replies often show the ends of the key
            raise Stopped(f"{endpoint} did not accept the key (HTTP 401). Check {endpoint.variable('KEY')}.")
        if 300 <= status < 400:
            raise Stopped(f"{endpoint} redirects, which is not followed. Set {endpoint.variable('URL')} to its target.")
        if status in (404, 405):
            raise Stopped(
                f'{endpoint} has no model "{endpoint.model}", or {endpoint.variable("URL")} is wrong; most end in /v1. '
                f"({reason})"
            )
        if status == 402 or error.code == "insufficient_quota":
            raise Stopped(f"{endpoint} says that the account has run out of credit. ({reason})")
        passing = status in PASSING_STATUSES or status >= 500
        return Failure(reason, passing, _seconds(error.response.headers.get("retry-after", "")))

    def _quote(self, said: object) -> str:
        return self._access.clean_error(str(said)[: 100 * QUOTED_CHARACTERS])[:QUOTED_CHARACTERS]


def _seconds(retry_after: str) -> float:
    """It holds either seconds or a date."""
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time()
    return 0.0
