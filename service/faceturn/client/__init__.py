"""The engine's operations on a running service."""

from faceturn.client.clients import AsyncClient, Client
from faceturn.client.refusals import ServiceError

__all__ = ["AsyncClient", "Client", "ServiceError"]
