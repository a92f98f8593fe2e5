"""What a driver's head does in one frame, and the removal of a tracker's noise from that."""

import math
from dataclasses import asdict, astuple, dataclass, replace

import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.head.expression import lip_gap, openness
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.parts import EYES
from faceturn.geometry.ramp import ramp

# How far each signal of a still face strays from frame to frame, in a noisy webcam's picture.
NOISE: dict[str, Floats | float] = {
    "rigid": np.array([0.24, 0.24, 0.11, 0.055, 0.07]),
    "expression": np.array([0.013] * 2 + [0.045] * 22),  # the jaw and the smile count most
    "gap": 0.03,
    "lids": 0.008,
    "gaze": 0.013,
}
GAUGED = ("expression", "gap")  # under a moustache or in shade, these have more
NOISIEST, GAUGING_SECONDS = 4.0, 2.0  # up to so many times as much, measured over so long
HALF_PASSED = 5.5  # times the noise: the motion of which half passes at once, at smooth = 1
RECENT_SECONDS = 0.3  # over which slow motion adds up
SETTLING_SECONDS = 1.6  # the time constant for steps within the noise, at smooth = 1
NOSE_CM_A_DEGREE = np.array([0.18, -0.18])  # x for a yaw, and y for a pitch
FALSE_TURN_CM, POSTURE_SECONDS = 1.0, 1.0  # the most that is doubted at smooth = 1, and how long
IRIS_SHOWS = (0.1, 0.2)  # an eye's openness: the iris is a guess, and it is seen


@dataclass(frozen=True)
class Signals:
    rigid: Floats  # yaw, pitch, roll; then x, y in centimetres from where the head was at first
    expression: Floats  # as Head.expression
    gap: Floats  # 1: centimetres between the lips
    lids: Floats  # 2: each eye's height over its width
    gaze: Floats  # as Head.gaze

    @classmethod
    def of(cls, head: Head, first: Head) -> "Signals":
        return cls(
            np.append(astuple(head.pose), (head.origin - first.origin) / head.scale),
            head.expression,
            np.array([max(lip_gap(head.face), 0)]),
            np.array([openness(head.face, eye) for eye in EYES]),
            head.gaze,
        )


class NoiseGauge:
    """One signal's noise. Noise takes back each step that it makes, and motion goes on."""

    def __init__(self, least: Floats | float, first: Floats) -> None:
        self._least, self._value, self._step = least, first, np.zeros_like(first)
        self._reversals = self._weight = 0.0

    def __call__(self, value: Floats, seconds: float) -> Floats | float:
        step, kept = (value - self._value) / self._least, math.exp(-seconds / GAUGING_SECONDS)
        reversal = np.clip(-np.mean(step * self._step), -4 * NOISIEST**2, 4 * NOISIEST**2)
        self._reversals, self._weight = self._reversals * kept + reversal, self._weight * kept + 1
        self._value, self._step = value, step
        return self._least * math.sqrt(np.clip(self._reversals / self._weight, 1, NOISIEST**2))


class Smoother:
    """A low-pass filter that opens as motion outgrows the noise, as the 1 euro filter does.

    A still face is held, while a turn, a syllable or a blink passes at once.
    """

    def __init__(self, smooth: float) -> None:
        self._smooth = smooth
        self._time: float | None = None
        self._last: dict[str, Floats] = {}
        self._recent: dict[str, Floats] = {}
        self._gauges: dict[str, NoiseGauge] = {}
        self._posture: Floats = np.zeros(5)

    def __call__(self, new: Signals, time: float) -> Signals:
        if self._time is None or not self._smooth:
            self._time, self._last, self._recent = time, asdict(new), asdict(new)
            self._gauges = {name: NoiseGauge(NOISE[name], self._last[name]) for name in GAUGED}
            self._posture = new.rigid
            return new
        seconds, self._time = time - self._time, time
        seen, gaze = ramp(new.lids.mean(), *IRIS_SHOWS), self._last["gaze"]
        rigid = self._less_false_turn(new.rigid, seconds)
        new = replace(new, rigid=rigid, gaze=gaze + seen * (new.gaze - gaze))
        return Signals(
            **{name: self._filtered(name, getattr(new, name), seconds) for name in NOISE}
        )

    def _less_false_turn(self, rigid: Floats, seconds: float) -> Floats:
        """Heads turn about the neck. A brief turn about a nose that stays put is a misreading.

        The mesh makes one of up to 3 degrees whenever the jaw drops.
        """
        moved = rigid - self._posture
        self._posture = rigid - moved * math.exp(-seconds / POSTURE_SECONDS)
        turned, most = moved[:2] * NOSE_CM_A_DEGREE, FALSE_TURN_CM * self._smooth
        false = np.clip(-moved[3:], turned.clip(-most, 0), turned.clip(0, most))
        return rigid + np.concatenate([-false / NOSE_CM_A_DEGREE, [0], false])

    def _filtered(self, name: str, new: Floats, seconds: float) -> Floats:
        step, travel = new - self._last[name], new - self._recent[name]
        noise = self._gauges[name](new, seconds) if name in GAUGED else NOISE[name]
        motion = max(np.mean(np.square(each / noise)) for each in (step, travel)) ** 3
        passed = motion / (motion + (HALF_PASSED * self._smooth) ** 6 + 1e-12)
        held = math.exp(-seconds / (SETTLING_SECONDS * self._smooth)) * (1 - passed)
        self._recent[name] = new - travel * math.exp(-seconds / RECENT_SECONDS)
        self._last[name] = new - step * held
        return self._last[name]
