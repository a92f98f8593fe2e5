"""Reads the person matte along rays from the skull: how thick the hair is, and who is who."""

import math
from dataclasses import dataclass
from statistics import median

import cv2
import numpy as np
from numpy.typing import NDArray

from faceturn.arrays import Floats, Indices
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import FLIP, SKULL_CENTRE, head_model
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.ramp import ramp

THICKEST_HAIR, WIDEST_HAIR, USUAL_HAIR = 6.0, 8.5, 2.5  # cm
STANDING_CM = 4.0  # below the joint
HAIR_RAYS = np.radians(np.linspace(-125, 125, 36))  # clockwise from the crown
LOW_RAYS = math.radians(100)


def sample(picture: Floats, points: Floats) -> Floats:
    """A map's values at points whose last axis starts with x and y."""
    where = (points[..., :2] - 0.5).astype(np.float32).reshape(-1, points.shape[-2], 2)
    values = cv2.remap(picture, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.reshape(points.shape[:-1] + picture.shape[2:])


def rays(angles: Floats, pose: Pose) -> Floats:
    """N x 2 directions in the picture, at `angles` radians clockwise from a head's crown."""
    angles = angles + np.radians(pose.roll)
    return np.column_stack([np.sin(angles), -np.cos(angles)])


@dataclass(frozen=True)
class Outline:
    """One value for each of HAIR_RAYS."""

    head: Head
    rim: Indices  # the bald head's outermost vertex
    radius: Floats  # cm from the skull's centre to that vertex
    beyond: Floats  # cm for which the matte goes on from there
    ended: NDArray[np.bool]  # false where it never ends: a shoulder or a bystander

    @classmethod
    def measure(cls, head: Head, bald: Floats, person: Floats) -> "Outline":
        """From the bald head's V x 3 vertices, in the matte's pixels."""
        directions = rays(HAIR_RAYS, head.pose)
        centre = head.project(SKULL_CENTRE[None])[0, :2]
        reach = (bald[:, :2] - centre) @ directions.T * (head_model().rigidity > 0.9)[:, None]
        rim, steps = reach.argmax(0), np.arange(-1.0, WIDEST_HAIR, 0.2)
        along = bald[rim, None, :2] + directions[:, None] * steps[:, None] * head.scale
        inside = np.cumprod(sample(person, along) > 0.5, axis=1)
        beyond = steps[0] + 0.2 * inside.sum(1) - 0.2
        return cls(head, rim, reach.max(0) / head.scale, beyond, inside[:, -1] == 0)

    def hair_thickness(self, outward: Floats) -> Floats:
        """V: measured around the outline, and carried from there over the rest of the skull."""
        model, rim = head_model(), self.rim
        is_hair = self.beyond < THICKEST_HAIR - 0.3
        confidence = model.hair[rim] * np.where(is_hair, 1, 0.1) + 1e-3
        near, twin = (np.exp(14 * (outward @ (outward[rim] * side).T - 1)) for side in (1, FLIP))
        weights = (near + 0.3 * twin + 1e-3) * confidence
        thickness = weights @ np.where(is_hair, self.beyond, USUAL_HAIR) / weights.sum(1)
        # A profile shows a bun or a fringe, but not how far the hair stands out at the sides.
        sides = ramp(abs(self.head.pose.yaw), 25, 65) * ramp(np.abs(outward[:, 0]), 0.3, 0.85)
        thickness -= sides * (thickness - np.minimum(0.3 * thickness, 0.8))
        # Hair fills in around the ears before it adds to them.
        ear_height = model.ear * np.maximum(np.abs(model.mean[:, 0]) - 7.2, 0)
        thickness += ramp(thickness, 0.4, 1.6) * (0.4 - 0.8 * ear_height)
        # A flatter back of the head needs less of what a frontal photo does not show.
        unseen = ramp(outward[:, 2], 0.1, 0.8) * ramp(abs(self.head.pose.yaw), 45, 15)
        return thickness - unseen * (0.3 + 0.4 * thickness)

    def own(self, person: Floats) -> Floats:
        """The matte without bystanders: above the shoulders, whoever stands beyond the hair."""
        head = self.head
        # Next to a bystander a ray may end, and still have crossed part of them.
        clear = np.convolve(~self.ended, np.ones(5), "same") == 0
        hair = median([*self.beyond[clear], USUAL_HAIR])
        # Where only the lowest rays go on, they run down long hair or a scarf to the shoulder.
        for side in HAIR_RAYS < 0, HAIR_RAYS > 0:
            clear[side] |= self.ended[side & (np.abs(HAIR_RAYS) < LOW_RAYS)].all()
        usual = (hair + 0.5) * head_model().hair[self.rim]
        beyond = np.where(clear, self.beyond + 1.5, np.minimum(self.beyond + 1.5, usual))
        limits = self.radius + beyond
        limits = cv2.blur(limits[:, None], (1, 3))[:, 0]
        x, y, _ = head.project(SKULL_CENTRE[None])[0].astype(np.float32) - 0.5
        down, across = np.indices(person.shape, np.float32)
        distance, angle = cv2.cartToPolar(y - down, across - x)
        angle -= math.radians(head.pose.roll)
        angle -= np.rint(angle / math.tau) * math.tau
        limit = np.interp(angle, HAIR_RAYS, limits)
        near = np.clip(limit.astype(np.float32) - distance / head.scale + 0.5, 0, 1)
        # Others stand on their own shoulders. A brim or a bun has only this head to hold it up.
        count, pieces = cv2.connectedComponents(((person > 0.4) & (near < 0.5)).view(np.uint8))
        is_standing = np.zeros(count, np.float32)
        is_standing[pieces[down > head.origin[1] + STANDING_CM * head.scale]] = 1
        is_standing[0] = 0
        if not is_standing.any():
            return person
        others = is_standing.take(pieces)
        others = cv2.dilate(others, np.ones((7, 7))) * ramp(np.degrees(np.abs(angle)), 125, 105)
        # What hangs behind a turned head is its own hair.
        behind = (x - across) / head.scale * np.sign(head.pose.yaw)
        others *= 1 - ramp(behind, 0, 2) * ramp(abs(head.pose.yaw), 25, 40)
        return person * np.maximum(near, 1 - others).astype(np.float32)
