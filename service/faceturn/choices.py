"""The values that options and settings choose among, for code that must load without pydantic."""

from typing import Literal

StillFormat = Literal["jpeg", "png", "webp"]
MorphFormat = Literal["gif", "webp", "mp4", "strip", "zip"]
ClipFormat = Literal["mp4", "gif", "webp", "zip"]
Transfer = Literal["both", "pose", "expression", "eyes", "mouth"]
Motion = Literal["relative", "absolute"]
FrameChoice = Literal["head", "face", "arcface"]
Landmarker = Literal["mediapipe", "face-alignment"]
DeviceChoice = Literal["auto", "cpu", "cuda"]

ARCFACE_SIZE = 112
