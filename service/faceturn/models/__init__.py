"""The systems that draw faces. A bundle's manifest says which one runs it."""

from typing import TYPE_CHECKING

from faceturn.models.dgpr import FRONT, PaintingDgpr, RepairingDgpr
from faceturn.models.paper import PaperDgpr, PaperPfa
from faceturn.models.pfa import SIDE, PaintingPfa, RepairingPfa
from faceturn.models.system import Renderer, System

if TYPE_CHECKING:
    from faceturn.faces.finder import FaceFinder
    from faceturn.runtime.bundle import Bundle
    from faceturn.runtime.network import Runtime

__all__ = ["Renderer", "System", "load_system"]


def load_system(bundle: "Bundle", runtime: "Runtime", finder: "FaceFinder") -> System:
    is_pfa = bundle.manifest.system == "pfa"
    if SIDE in bundle.manifest.graphs:
        return PaintingPfa(bundle, runtime, finder)
    if FRONT in bundle.manifest.graphs:
        return PaintingDgpr(bundle, runtime, finder)
    if bundle.manifest.guided:
        return (RepairingPfa if is_pfa else RepairingDgpr)(bundle, runtime, finder)
    return (PaperPfa if is_pfa else PaperDgpr)(bundle, runtime)
