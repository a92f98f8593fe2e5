"""The options of each operation, declared once for Python, HTTP and the command line."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict, get_args, get_type_hints

from faceturn.choices import MorphFormat, StillFormat

DEFAULT_SIZE = 256
MAX_FACES = 100


@dataclass(frozen=True)
class Option:
    help: str
    default: Any = None
    low: float | None = None
    high: float | None = None
    step: int | None = None


def declared(options: type) -> dict[str, tuple[Any, Option]]:
    """The type and the description of each annotated field of a class."""
    hints = get_type_hints(options, include_extras=True)
    return {name: (get_args(hint)[0], get_args(hint)[1]) for name, hint in hints.items()}


def _angle(meaning: str, limit: int) -> Option:
    return Option(f"Degrees; replaces the driver's. Above 0 {meaning}.", low=-limit, high=limit)


def _face_index(photo: str) -> Option:
    return Option(f"Which face of the {photo}, largest first.", 0, low=0, high=MAX_FACES - 1)


class AnalyzeOptions(TypedDict, total=False):
    pass


class PictureOptions(TypedDict, total=False):
    face: Annotated[int, _face_index("source")]
    output: Annotated[
        Literal["crop", "photo"],
        Option("A square around the head, or the whole photo with the new head in it.", "crop"),
    ]
    size: Annotated[
        int | None, Option(f"The crop's side; {DEFAULT_SIZE} if not given.", low=64, high=1024)
    ]
    model: Annotated[str | None, Option("A bundle's name; the shipped one if not given.")]


class StillOptions(PictureOptions, total=False):
    format: Annotated[
        StillFormat | None, Option("If not given, jpeg; png for a whole photo with transparency.")
    ]


class TargetOptions(PictureOptions, total=False):
    transfer: Annotated[
        Literal["both", "pose", "expression"], Option("What to take from the driver.", "both")
    ]
    strength: Annotated[float, Option("How far to move toward the driver.", 1.0, low=0, high=1.5)]
    yaw: Annotated[float | None, _angle("the nose points to the picture's right", 90)]
    pitch: Annotated[float | None, _angle("the face looks up", 60)]
    roll: Annotated[float | None, _angle("the head leans clockwise", 45)]
    driver_face: Annotated[int, _face_index("driver")]


class ReenactOptions(TargetOptions, StillOptions, total=False):
    pass


class InterpolateOptions(TargetOptions, total=False):
    k: Annotated[int, Option("Frames, the first and the last included.", 10, low=2, high=120)]
    fps: Annotated[float, Option("Frames a second.", 10.0, low=1, high=50)]
    format: Annotated[
        MorphFormat, Option("An animation, one PNG from left to right, or a zip of PNGs.", "gif")
    ]
    loop: Annotated[
        bool, Option("Play to the end and back, so that an animation repeats with no jump.", False)
    ]


class FrontalizeOptions(StillOptions, total=False):
    yaw: Annotated[
        float, Option("The view to draw, a multiple of 15 degrees.", 0, low=-90, high=90, step=15)
    ]
    expression: Annotated[
        Literal["keep", "neutral"], Option("Keep the source's expression or relax it.", "keep")
    ]
    stage: Annotated[
        Literal["face", "sketch"], Option("The face, or the sketch that it is drawn from.", "face")
    ]
