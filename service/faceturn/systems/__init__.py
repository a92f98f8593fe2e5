"""The systems that draw faces. A bundle's manifest says which one runs it."""

from typing import TYPE_CHECKING

from faceturn.errors import BundleError
from faceturn.systems.dgpr import Dgpr
from faceturn.systems.guided import Warp as System
from faceturn.systems.pfa import Pfa

if TYPE_CHECKING:
    from faceturn.faces.finder import FaceFinder
    from faceturn.runtime.bundle import Bundle
    from faceturn.runtime.network import Runtime

__all__ = ["Dgpr", "Pfa", "System", "load_system"]


def load_system(bundle: "Bundle", runtime: "Runtime", finder: "FaceFinder") -> System:
    if bundle.manifest.system == "pfa":
        return Pfa(bundle, runtime, finder)
    if bundle.manifest.system == "dgpr":
        return Dgpr(bundle, runtime, finder)
    raise BundleError(f"{bundle.path} draws no faces. Give a bundle made by `faceturn export`.")
