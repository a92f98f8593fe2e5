"""The optional landmarker: Bulat and Tzimiropoulos's face-alignment, which runs in PyTorch."""

import numpy as np

from faceturn.arrays import Pixels
from faceturn.errors import SetupError
from faceturn.faces.detector import Detection
from faceturn.faces.lifting import lift
from faceturn.faces.mesh import Mesh

LEAST_SCORE = 0.3
"""Of the heat maps' peaks, on average. The network is trained to give 1 where it is sure."""
_CUT, _MARGIN = 512, 3.0
# The library expects S3FD's box, which starts at the hairline. These are shares of our box's side.
_BOX = np.array([-0.45, -0.7, 0.45, 0.5])


class Fan:
    def __init__(self, device: str) -> None:
        try:
            from face_alignment import FaceAlignment, LandmarksType, api
        except ImportError as error:
            raise SetupError(
                f"The landmarker face-alignment cannot be imported ({error}). "
                "In the checkout, run: pip install '.[face-alignment]'"
            ) from error
        # ONNX Runtime may have a GPU that the library's build of PyTorch cannot use.
        device = device if api.torch.cuda.is_available() else "cpu"
        try:
            # The `folder` detector loads no network. Boxes come from our own detector.
            self._library = FaceAlignment(
                LandmarksType.THREE_D, device=device, face_detector="folder", compile=False
            )
        except OSError as error:
            raise SetupError(
                f"face-alignment cannot fetch its weights ({error}). Put its 3DFAN4 and depth "
                "files in $TORCH_HOME/hub/checkpoints, or use --landmarker mediapipe."
            ) from error

    def __call__(self, pixels: Pixels, detection: Detection) -> Mesh | None:
        window = detection.window(_MARGIN)
        box = _CUT / 2 + _BOX * _CUT / _MARGIN
        (points,), (scores,), _ = self._library.get_landmarks_from_image(
            window.cut(pixels, _CUT), [box], return_landmark_score=True
        )
        # Each heat map is the sum of two passes, the second on the mirror image.
        confidence = min(float(scores.mean()) / 2, 1.0)
        fills_box = np.ptp(points[:, 1]) > (box[3] - box[1]) / 4
        if not (confidence >= LEAST_SCORE and fills_box):
            return None
        # Its depth grows toward the camera.
        return Mesh(lift(window.to_photo(points * [1, 1, -1], _CUT)), confidence)
