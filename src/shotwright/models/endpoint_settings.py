"""What a graph may say of an endpoint, and what only the user's environment may. Importing this loads no client."""

from __future__ import annotations

import base64
import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from shotwright.errors import Refused

HIDDEN = "[hidden]"
TELLING_CHARACTERS = 8  # so many in a row give away part of a secret
REAL_KEY_CHARACTERS = 12  # a shorter one may be a stand-in such as "none", which is a word in replies too


@dataclass(frozen=True)
class Endpoint:
    name: str
    model: str
    timeout_seconds: float = 120.0
    retries: int = 4
    token_cap: int = 0  # 0 is none
    plain_requests: bool = False

    def __str__(self) -> str:
        return f'the endpoint "{self.name}"'

    def variable(self, suffix: str) -> str:
        return f"SHOTWRIGHT_ENDPOINT_{self.name.upper()}_{suffix}"


@dataclass(frozen=True)
class Access:
    url: str = field(repr=False)  # without credentials
    authorization: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, endpoint: Endpoint) -> Access:
        """Raises `Refused`, with a message that never quotes a variable's value."""
        url_variable, key_variable = endpoint.variable("URL"), endpoint.variable("KEY")
        url, key = (os.environ.get(variable, "").strip() for variable in (url_variable, key_variable))
        if not url:
            raise Refused(
                f"The graph names {endpoint}, which is not set up. Set the environment variable {url_variable} to its "
                f"address, such as http://localhost:8000/v1, and {key_variable} if it needs a key."
            )
        if not _is_plain_address(url):
            raise Refused(f"{url_variable} must be an http:// or https:// address, with no ? or # part.")
        if not re.fullmatch(r"[!-~]*", key):
            raise Refused(f"{key_variable} holds a space or a character that no key has.")
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        if login and key:
            raise Refused(f"{url_variable} holds a login, and {key_variable} is set too. Only one can be sent.")
        user, password = (unquote(part) for part in login.partition(":")[::2])
        token = base64.b64encode(f"{user}:{password}".encode()).decode() if login else key
        secrets = token, password or user, *(step for step in parts.path.split("/") if len(step) >= REAL_KEY_CHARACTERS)
        authorization = token and f"{'Basic' if login else 'Bearer'} {token}"
        return cls(parts._replace(netloc=host).geturl(), authorization, tuple(filter(None, secrets)))

    def clean_error(self, text: str) -> str:
        """Without any word that holds a piece of a secret: a server may echo it shortened or escaped."""
        pieces = {
            secret[start : start + TELLING_CHARACTERS]
            for secret in self.secrets
            for start in range(max(0, len(secret) - TELLING_CHARACTERS) + 1)
        }
        words = self.clean_reply(text).split()
        return " ".join(HIDDEN if any(piece in word for piece in pieces) else word for word in words)

    def clean_reply(self, text: str) -> str:
        for secret in self.secrets:
            if len(secret) >= REAL_KEY_CHARACTERS:
                text = text.replace(secret, HIDDEN)
        return text


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and not set("?#") & set(url)
        )
    except ValueError:  # its message would quote the address
        return False
