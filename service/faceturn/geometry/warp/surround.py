"""The layers of the guide behind the head: loose hair and torso, and the background."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from faceturn.arrays import Floats
from faceturn.geometry.head.model import SKULL_CENTRE, head_model
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.outline import rays, sample
from faceturn.geometry.warp.proxy import GRID, Proxy
from faceturn.geometry.warp.reflection import escape

SURROUND_CHANNELS = 6
BODY_FLOW, PLATE_FLOW = slice(0, 2), slice(2, 4)
BODY, SUPPORT = 4, 5

CROWN_RAYS = np.radians(np.linspace(-72, 72, 7))
KNOTS = 32  # the body's flow is smooth, so it is worked out on a coarser grid
PIXELS = np.stack(np.meshgrid(*[np.arange(GRID, dtype=np.float32) + 0.5] * 2), axis=-1)
_INSET = np.minimum(PIXELS, GRID - PIXELS)
WINDOW = ramp(_INSET, 1, GRID / 14).prod(-1).astype(np.float32)


@dataclass(frozen=True)
class Scene:
    """What lies around and behind the head in the source. Maps are GRID x GRID, in its pixels."""

    body: Floats  # opacity of the person, with a margin that keeps stray hair
    off_face: Floats  # x, y from each pixel to a stand-in that is not on the face
    off_person: Floats  # x, y from each pixel to a stand-in in the background

    @classmethod
    def around(cls, proxy: Proxy) -> "Scene":
        person = (proxy.person > 0.15).astype(np.float32)
        hole = _grown(person, 2)
        body = cv2.GaussianBlur(_grown(person, 4), (5, 5), 0.9)
        # A profile's chin and nose reach further past the mesh than a frontal face's cheeks do.
        face = _grown(
            proxy.face_cover, 1 + round(2 * float(ramp(abs(proxy.head.pose.yaw), 10, 45)))
        )
        return cls(body, escape(face), escape(hole))


def surround(proxy: Proxy, scene: Scene, target: Target, posed: Floats, moved: Floats) -> Floats:
    """SURROUND_CHANNELS x GRID x GRID, given how far the head's pixels `moved`, in pixels.

    BODY_FLOW, PLATE_FLOW  x, y from a pixel to its source, as shares of the side
    BODY                   opacity of the hair and torso over the background plate
    SUPPORT                1 where the picture may change, 0 where it stays exactly as it is
    """
    sway = _sway(proxy, target, posed) * WINDOW[..., None]
    # Where the face has hardly moved, what lies at its edge is still right.
    left = ramp(cv2.blur(cv2.dilate(moved, np.ones((7, 7))), (7, 7)) / proxy.head.scale, 0.15, 0.7)
    flow = sway + sample(scene.off_face, PIXELS + sway) * cv2.merge([left.astype(np.float32)] * 2)
    body = sample(scene.body, PIXELS + flow)
    swayed = np.hypot(*cv2.split(sway)) * np.maximum(body, scene.body)
    stirred = ramp(np.maximum(moved, swayed) / proxy.head.scale, 0.02, 0.2).astype(np.float32)
    support = cv2.blur(cv2.dilate(stirred, np.ones((17, 17))), (9, 9)) * WINDOW
    support[support < 1e-3] = 0
    return np.stack([*cv2.split(flow / GRID), *cv2.split(scene.off_person / GRID), body, support])


def _sway(proxy: Proxy, target: Target, posed: Floats) -> Floats:
    """A smooth flow that follows the head at the crown and dies away toward the shoulders."""
    head, model = proxy.head, head_model()
    skull = model.rigidity > 0.99
    anchors = []
    for shell, pose in ((proxy.at_rest, head.pose), (posed, target.pose)):
        directions = rays(CROWN_RAYS, pose)
        centre = head.project(SKULL_CENTRE[None], pose)[0, :2]
        reach = ((shell[skull, :2] - centre) @ directions.T).max(0)[:, None]
        crown = [centre + directions * (reach + cm * head.scale) for cm in (0, 3)]
        # Hair beside the face hangs from a card through the joint, which faced the camera.
        card = np.array([[-10, -1, 0], [10, -1, 0], [-8.5, 4.5, 0], [8.5, 4.5, 0], [0, 0, 0]])
        card = card @ Pose(roll=head.pose.roll).matrix().T
        swung = card @ (pose.matrix() @ head.pose.matrix().T).T
        follows = np.array([0.9, 0.9, 0.45, 0.45, 1])[:, None]
        anchors.append(np.vstack([*crown, head.place(card + follows * (swung - card))[:, :2]]))
    shoulders = [[x, y] for x in (-18, -10, 0, 10, 18) for y in (10.5, 15)]
    torso = head.origin + head.scale * np.array([*shoulders, [-19, 3], [19, 3]])
    before, after = (np.vstack([points, torso]) for points in anchors)

    def kernel(points: Floats) -> Floats:
        return np.sqrt(cdist(points, after, "sqeuclidean") + (3 * head.scale) ** 2)

    weights = np.linalg.solve(kernel(after) - 0.3 * np.eye(len(after)), before - after)
    knots = cv2.resize(PIXELS, (KNOTS, KNOTS), interpolation=cv2.INTER_AREA)
    flow = (kernel(knots.reshape(-1, 2)) @ weights).reshape(KNOTS, KNOTS, 2)
    flow *= ramp((knots[..., 1:] - head.origin[1]) / head.scale, 12, 8)
    return cv2.resize(flow.astype(np.float32), (GRID, GRID))


def _grown(mask: Floats, radius: int) -> Floats:
    return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2))
