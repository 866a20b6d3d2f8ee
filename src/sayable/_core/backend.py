"""The one interface between a run and any model, wherever that model computes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from sayable._core.ratings import Status

Request_contra = TypeVar("Request_contra", contravariant=True)


@dataclass(frozen=True, slots=True)
class Result:
    """What a model gave for one request: raw observations, as JSON, from which values derive."""

    status: Status
    data: dict[str, Any] = field(default_factory=dict)


class Backend(Protocol[Request_contra]):
    def answer(self, requests: Mapping[str, Request_contra]) -> Iterator[dict[str, Result]]:
        """Yield results under their requests' keys, in any order, as soon as they exist.

        The caller stores each batch before it asks for the next. A request that fails alone
        gets a status; a fault that would fail them all raises.
        """
        ...
