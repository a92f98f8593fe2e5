"""Label the hands in prepared faces: `python -m faceturn_export.mediapipe.hands`.

MediaPipe's hand networks give the occlusion network its labels, and are not shipped.
"""

import json
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
from ai_edge_litert.interpreter import Interpreter
from scipy.special import expit

from faceturn.arrays import Floats, Pixels
from faceturn.files import write_atomically
from faceturn.geometry.window import Window, slope
from faceturn_export.mediapipe.wheel import download, read_models
from faceturn_training.data.prepared import Prepared
from faceturn_training.occlusion.labels import photo_key

MEMBERS = {
    "palm": "palm_detection/palm_detection_full",
    "joints": "hand_landmark/hand_landmark_full",
}
PALM_SIZE, JOINTS_SIZE = 192, 224
PALM_GRIDS = (8, 2), (16, 6)  # stride in pixels, and anchors in a cell
LEAST_PALM_SCORE, MOST_PALMS = 0.3, 3
PALM_MARGIN, JOINTS_MARGIN = 2.6, 1.8  # a hand's window, over the side of each box
LEAST_PRESENCE = 0.5


class HandFinder:
    def __init__(self, files: dict[str, bytes]) -> None:
        self._networks = {
            name: Interpreter(model_content=file, num_threads=1) for name, file in files.items()
        }
        for network in self._networks.values():
            network.allocate_tensors()
        centres = [
            np.indices((PALM_SIZE // stride,) * 2)[::-1].reshape(2, -1).T.repeat(count, 0) * stride
            + stride / 2
            for stride, count in PALM_GRIDS
        ]
        self._anchors = np.concatenate(centres)

    def __call__(self, square: Pixels) -> Iterator[tuple[float, Floats]]:
        """Each hand's presence, and its 21 x 3 joints as shares of the picture's side."""
        for window in self._palms(square):
            _, joints = self._joints(square, window)
            upright = slope(joints[0], joints[9]) + 90
            presence, joints = self._joints(square, Window.around(joints, JOINTS_MARGIN, upright))
            if presence > LEAST_PRESENCE:
                yield presence, joints / len(square)

    def _palms(self, square: Pixels) -> Iterator[Window]:
        small = cv2.resize(square, (PALM_SIZE,) * 2, interpolation=cv2.INTER_AREA)
        boxes, logits = self._run("palm", small)
        scores, zoom = expit(logits[:, 0]), len(square) / PALM_SIZE
        centres = (boxes[:, :2] + self._anchors) * zoom
        for _ in range(MOST_PALMS):
            if scores[best := scores.argmax()] < LEAST_PALM_SCORE:
                return
            side, heading = boxes[best, 2] * zoom, slope(boxes[best, 4:6], boxes[best, 8:10])
            scores[np.linalg.norm(centres - centres[best], axis=1) <= 0.7 * abs(side)] = 0
            angle = math.radians(heading)
            x, y = centres[best] + side / 2 * np.array([math.cos(angle), math.sin(angle)])
            yield Window(x, y, side * PALM_MARGIN, heading + 90)

    def _joints(self, square: Pixels, window: Window) -> tuple[float, Floats]:
        joints, presence, *_ = self._run("joints", window.cut(square, JOINTS_SIZE))
        return float(presence[0]), window.to_photo(joints.reshape(-1, 3), JOINTS_SIZE)

    def _run(self, name: str, pixels: Pixels) -> list[Floats]:
        network = self._networks[name]
        network.set_tensor(network.get_input_details()[0]["index"], pixels[None] / np.float32(255))
        network.invoke()
        return [network.get_tensor(each["index"])[0] for each in network.get_output_details()]


def main(
    data: Annotated[Path, typer.Argument(help="A folder from `faceturn prepare`.")],
    out: Annotated[Path, typer.Option(help="The JSON file to write.")],
    sets: Annotated[list[str] | None, typer.Option("--set", help="Only this set.")] = None,
    wheel: Annotated[Path | None, typer.Option(help="The wheel; else pip downloads it.")] = None,
) -> None:
    """Write the joints of each face's hands, by the face's name."""
    with tempfile.TemporaryDirectory() as folder:
        find = HandFinder(read_models(wheel or download(Path(folder)), MEMBERS))
    faces, labels = Prepared.open(data), {}
    for row in np.flatnonzero(np.isin(faces.sets, sets or faces.sets)).tolist():
        face = faces[row]
        hands = [
            {"presence": round(presence, 3), "joints": joints.astype(float).round(4).tolist()}
            for presence, joints in find(face.fine)
        ]
        if hands:
            labels[photo_key(face.set, face.name)] = hands
    write_atomically(out, json.dumps(labels).encode())
    typer.echo(f"Found hands beside {len(labels)} faces, and wrote {out}")


if __name__ == "__main__":
    typer.run(main)
