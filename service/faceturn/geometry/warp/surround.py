"""The layers of the guide behind the head: the rest of the person, and the background."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.ramp import ramp
from faceturn.geometry.warp.outline import sample
from faceturn.geometry.warp.proxy import GRID, Proxy
from faceturn.geometry.warp.reflection import escape
from faceturn.geometry.warp.sheet import PIXELS, Sheet, Sway

SURROUND_CHANNELS = 6
BODY_FLOW, PLATE_FLOW = slice(0, 2), slice(2, 4)
BODY, SUPPORT = 4, 5
SIDE_ON_DEGREES = 55.0  # of a head's yaw, past which its body is taken to be turned too
NECK_CM, MOST_LEAN_CM = (
    6.0,
    4.0,
)  # half a neck's width, and how far its base may lie behind the joint
JUTTING_CM = 8.0  # how far a nose may come out over a neighbour, in a wide turn
HEAD_CM = 7.5  # half a head's width
# By centimetres below the joint, how much of a side view's depth makes one of a front view's width.
SQUEEZE = (-7.0, 0.0, 7.0, 12.0), (14.0, 6.0, 4.5, 0.7)
SHOULDER_CM = (7.0, 8.5, 9.5, 16.0, 21.0), (-9.0, 0.0, 8.0, 11.0, 16.0)  # aside, and below
LEAVING_DEGREES = (30.0, 40.0)
NAPE_ROWS_CM = np.arange(2.0, 9.0)  # below the joint

WINDOW = ramp(np.minimum(PIXELS, GRID - PIXELS), 0.5, 3).prod(-1).astype(np.float32)


@dataclass(frozen=True)
class Scene:
    """What lies around the head in the source. Maps are GRID x GRID, in its pixels."""

    sheet: Sheet
    body: Floats  # 1 on the person, and wherever a stray hair of theirs may be
    off_face: Floats  # x, y from each pixel to a stand-in that is not on the face
    beside: Floats | None  # centimetres into other heads

    @classmethod
    def around(cls, proxy: Proxy, beside: Floats | None) -> "Scene":
        body = cv2.GaussianBlur(_grown((proxy.person > 0.15).astype(np.float32), 5), (5, 5), 0.9)
        # A profile's chin and nose reach further past the mesh than a frontal face's cheeks do.
        margin = 1 + round(2 * float(ramp(abs(proxy.head.pose.yaw), 10, 45)))
        if beside is not None:
            others = (cv2.resize(beside, (GRID, GRID)) > 0.5).view(np.uint8)
            beside = cv2.distanceTransform(others, cv2.DIST_L2, 3) / proxy.head.scale
        return cls(Sheet.fit(proxy), body, escape(_grown(proxy.face_cover, margin)), beside)


def surround(proxy: Proxy, scene: Scene, sway: Sway, moved: Floats, slight: float) -> Floats:
    """SURROUND_CHANNELS x GRID x GRID, given how far the head's pixels `moved`, in pixels.

    BODY_FLOW, PLATE_FLOW  x, y from a pixel to its source, as shares of the side; the plate's is 0
    BODY                   1 where the body layer may have something to put over the plate
    SUPPORT                1 where the picture may change, 0 where it stays exactly as it is
    """
    # In a slight turn the sheet keeps the old face hidden behind the new one.
    flow = sway.flow + sample(scene.off_face, PIXELS + sway.flow) * ramp(slight, 0.7, 0.0).astype(
        np.float32
    )
    body = sample(scene.body, PIXELS + flow)
    swayed = np.hypot(*cv2.split(flow)) * np.maximum(body, scene.body)
    stirred = (np.maximum(moved, swayed) > 0.012 * proxy.head.scale).astype(np.float32)
    support = cv2.blur(cv2.dilate(stirred, np.ones((7, 7))), (5, 5)) * WINDOW
    if scene.beside is not None:
        support *= ramp(scene.beside - JUTTING_CM * (1 - slight), 0.5, 0)
    support[support < 1e-3] = 0
    return np.stack([*cv2.split(flow / GRID), 0 * body, 0 * body, body, support])


def is_side_on(head: Head) -> bool:
    return abs(head.pose.yaw) > SIDE_ON_DEGREES


def is_squared(proxy: Proxy, target: Target) -> bool:
    """Whether the shoulders are drawn from the front too."""
    return target.may_turn_body and is_side_on(proxy.head) and abs(target.pose.yaw) < 10


def drop_front(around: Floats, proxy: Proxy, yaw: float) -> None:
    """In place. A brim, a lens or a beard that juts from a profile goes as the face leaves it."""
    head = proxy.head
    ahead, below = cv2.split((PIXELS - head.origin) / head.scale)
    ahead *= np.sign(head.pose.yaw)
    jutting = ramp(ahead, NECK_CM, NECK_CM + 1) * ramp(below - ahead / 2, 4, 3)
    # Of something that leaves the crop, the rest would be left in the air.
    if (jutting * proxy.person)[:, [0, -1]].max() < 0.5:
        around[BODY] *= 1 - jutting * ramp(abs(head.pose.yaw) - abs(yaw), *LEAVING_DEGREES)


def square_up(around: Floats, proxy: Proxy) -> Floats:
    """The surround with the body's back half on both sides. A nape's slope is a shoulder's."""
    head, back = proxy.head, -np.sign(proxy.head.pose.yaw)
    across, down = cv2.split(PIXELS)
    steps = np.arange(0, NECK_CM + MOST_LEAN_CM, 0.25)
    rows = np.stack(np.meshgrid(back * steps, NAPE_ROWS_CM), -1) * head.scale + head.origin
    lean = 0.25 * (sample(proxy.person, rows) > 0.5).sum(1).min() - NECK_CM
    aside, below = (
        np.abs(across - head.origin[0]) / head.scale,
        (down - head.origin[1]) / head.scale,
    )
    # Hair that hung far behind closes in on the head, and a back's slope widens to shoulders.
    spread = np.interp(below, *SQUEEZE)
    behind = np.minimum(aside, NECK_CM + (aside - NECK_CM) * np.minimum(spread, 1))
    behind += np.maximum(aside - HEAD_CM, 0) * np.maximum(spread - 1, 0)
    behind += max(lean, 0) * ramp(below, -2, 4)
    places = np.dstack([(head.origin[0] + back * behind * head.scale).clip(2, GRID - 2), down])
    across, down, *_, body, _ = (sample(each, places) for each in around)
    # What the crop cuts off runs on, as far as a shoulder does.
    body *= ramp(below - np.interp(aside, *SHOULDER_CM), -0.3, 0.3)
    flow = cv2.merge([across, down]) + (places - PIXELS) / GRID
    squared = np.stack([*np.moveaxis(flow, -1, 0), 0 * body, 0 * body, body, body])
    squared[SUPPORT] = 1
    return squared.astype(np.float32)


def _grown(mask: Floats, radius: int) -> Floats:
    return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2))
