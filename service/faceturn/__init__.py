"""Turn a face to a new pose and keep who it is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faceturn.client import AsyncClient, Client
    from faceturn.errors import FaceturnError
    from faceturn.kept import KeptSource
    from faceturn.pipeline.animate import Animator
    from faceturn.pipeline.engine import Engine
    from faceturn.results import Analysis, Face, Morph, Picture, Video
    from faceturn.settings import EngineSettings

__all__ = [
    "Analysis",
    "Animator",
    "AsyncClient",
    "Client",
    "Engine",
    "EngineSettings",
    "Face",
    "FaceturnError",
    "KeptSource",
    "Morph",
    "Picture",
    "Video",
]

# Imported on first use: training needs this package without the service's dependencies.
_MODULES = {
    "Animator": "pipeline.animate",
    "AsyncClient": "client",
    "Client": "client",
    "Engine": "pipeline.engine",
    "EngineSettings": "settings",
    "FaceturnError": "errors",
    "KeptSource": "kept",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'results')}"), name)
