"""Models that run on a server."""

import re
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from shotwright.graph.declare import Kind, node
from shotwright.graph.settings import Choice, Settings
from shotwright.models.backends import Backend
from shotwright.models.endpoint_settings import Access, Endpoint
from shotwright.models.roles import Judge, VisionLanguageModel


def _check_names(widgets: dict[str, Any]) -> str | None:
    if not re.fullmatch(r"\w{1,24}", widgets["name"].strip(), re.ASCII):
        return "name must be up to 24 letters, digits or underscores; the address and key go in environment variables"
    return None if widgets["model"].strip() else "model is empty; give the name that the server knows it by"


@node(Kind.VALUE, "input", id="ShotwrightUseEndpoint", check=_check_names)
def use_endpoint(
    settings: Settings | None = None,
    name: str = "local",
    model: str = "",
    judge: bool = True,
    at_once: Annotated[int, Field(ge=1, le=64)] = 4,
    token_cap: Annotated[int, Field(ge=0, le=2**53 - 1)] = 0,
    timeout_seconds: Annotated[float, Field(gt=0, le=3600)] = 120.0,
    retries: Annotated[int, Field(ge=0, le=10)] = 4,
    plain_requests: bool = False,
) -> Settings:
    """Caption, plan and judge with a model on an OpenAI-compatible server. Goes between Settings and Load Videos.

    name: Your name for the server. For "local", its address is read from the environment variable
        SHOTWRIGHT_ENDPOINT_LOCAL_URL, and its key from SHOTWRIGHT_ENDPOINT_LOCAL_KEY. Frames are sent to it.
    model: The model, as the server names it. It must take pictures.
    judge: Let it plan and rate edits too. Turn this off for a model that is only good for captions.
    at_once: How many requests may be under way together.
    token_cap: Stop once a run has used so many tokens; the next run goes on from there. 0 is no cap.
    timeout_seconds: How long to wait for one reply.
    retries: How often to send a request again when the server is busy, failing or silent.
    plain_requests: Send no temperature, JSON schema or max_tokens, for a model that refuses one of them.
    """
    settings = settings or Settings()
    endpoint = Endpoint(name.strip().lower(), model.strip(), timeout_seconds, retries, token_cap, plain_requests)
    Access.of(endpoint)  # so that a missing address is refused before any work
    backend = Backend.served_by(endpoint, at_once)
    roles = (VisionLanguageModel, Judge) if judge else (VisionLanguageModel,)
    return replace(settings, choices=(*settings.choices, *(Choice(role, None, backend) for role in roles)))
