"""Detection, mesh, person matte and occlusion behind one object."""

from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from faceturn.arrays import Floats, Pixels
from faceturn.choices import Landmarker
from faceturn.faces.bystanders import without_bystanders
from faceturn.faces.detector import MOST_FACES, Detection, Detector
from faceturn.faces.fan import Fan
from faceturn.faces.mesh import Mesh, Mesher
from faceturn.faces.occlusion import OCCLUSION_SIZE, Occlusion, face_layout
from faceturn.faces.stance import Stance, StanceFinder
from faceturn.geometry.head.fit import Head
from faceturn.runtime.bundle import Bundle
from faceturn_weights import FACES

if TYPE_CHECKING:
    from faceturn.runtime.network import Runtime

MATTE_SIZE = 256


class FaceFinder:
    """Thread-safe, and without memory: the same photo always gives the same answer."""

    def __init__(self, runtime: "Runtime", landmarker: Landmarker = "mediapipe") -> None:
        self.landmarker = landmarker
        bundle = Bundle.open(FACES)
        networks = {name: runtime.load(bundle, name) for name in bundle.manifest.graphs}
        self._detect = Detector(
            networks["near_detector"], networks["far_detector"], runtime.side_by_side
        )
        self._mesh = Mesher(networks)
        self._fit = Fan(runtime.device) if landmarker == "face-alignment" else self._mesh
        self._stance = StanceFinder(self._detect, self._mesh)
        self._matte, self._occlusion = networks["matte"], networks["occlusion"]

    def detect(self, pixels: Pixels, limit: int = MOST_FACES) -> list[Detection]:
        """Largest first. A smaller `limit` gives the start of the same list, and much sooner."""
        return self._detect(pixels, min(limit, MOST_FACES))

    def mesh(self, pixels: Pixels, detection: Detection) -> Mesh | None:
        """None where the mesh has not locked on."""
        return self._fit(pixels, detection)

    def follow(self, pixels: Pixels, last: Mesh) -> Mesh | None:
        """A mesh of the frame before, moved on to this one. None where the face is gone."""
        return self._mesh.follow(pixels, last)

    def stance(self, pixels: Pixels, detection: Detection, mesh: Mesh | None) -> Stance:
        """Which way up a face is, given what `mesh` made of it."""
        is_ours = self._fit is self._mesh
        return self._stance(pixels, detection, mesh if is_ours else self._mesh(pixels, detection))

    def stock_mesh(self, pixels: Pixels, detection: Detection) -> Mesh | None:
        """MediaPipe's network alone, which the wide one learns small turns from."""
        return self._mesh.stock(pixels, detection)

    def matte(self, pixels: Pixels) -> NDArray[np.float32]:
        """For a 256 x 256 picture, how surely each pixel belongs to a person, from 0 to 1."""
        return self._matte(pixels[None])[0][0]

    def own_matte(self, crop: Pixels, pixels: Pixels, head: Head) -> tuple[Floats, Floats | None]:
        """`matte` of the crop of a head in `pixels` without other heads, and those beside it."""
        return without_bystanders(self.matte(crop), pixels, head, self.detect)

    def occlusion(self, pixels: Pixels, head: Head) -> Occlusion:
        """What covers a head, given its crop and itself in that crop's pixels."""
        small = cv2.resize(pixels, (OCCLUSION_SIZE,) * 2, interpolation=cv2.INTER_AREA)
        head = head.scaled(OCCLUSION_SIZE / len(pixels))
        (masks,) = self._occlusion(small[None], face_layout(head.project(head.face))[None])
        return Occlusion.read(masks[0], head)
