"""The options of each operation, declared once for Python, HTTP and the command line."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from faceturn.choices import ClipFormat, FrameChoice, MorphFormat, Motion, StillFormat, Transfer
from faceturn.errors import InvalidParameter

DEFAULT_SIZE = 256
MAX_FACES = 100
MAX_ANGLES = {"yaw": 90, "pitch": 60, "roll": 45}
CONTROLS = ("smile", "mouth", "eyes", "wink", "brows", "gaze", "gaze_x", "gaze_y")

Size = Annotated[int | None, Field(ge=64, le=1024)]
ModelName = Annotated[
    str | None, Field(description="A bundle's name; the shipped one if not given.")
]


def _angle(axis: str, meaning: str) -> Any:
    text = f"Degrees; replaces the driver's, unless relative. Above 0 {meaning}."
    return Field(description=text, ge=-MAX_ANGLES[axis], le=MAX_ANGLES[axis])


def _control(meaning: str) -> Any:
    return Field(description=meaning, ge=-1, le=1)


def _face_index(photo: str) -> Any:
    return Field(description=f"Which face of the {photo}, largest first.", ge=0, le=MAX_FACES - 1)


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """From keyword arguments or a form's text. A refusal names the first field at fault."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0]) if first["loc"] else None
            if first["type"] == "extra_forbidden":
                known = ", ".join(cls.model_fields) or "none"
                raise InvalidParameter(f"Unknown field {name!r}. Options: {known}.", name) from None
            raise InvalidParameter(f"{name}: {first['msg']}.", name) from None


class AnalyzeOptions(Options):
    pass


class FitOptions(Options):
    """What a source is fitted for."""

    face: Annotated[int, _face_index("source")] = 0
    output: Annotated[
        Literal["crop", "photo"],
        Field(description="A square around the head, or the whole photo with the new head in it."),
    ] = "crop"
    frame: Annotated[
        FrameChoice,
        Field(description="What a crop shows: the head, the face, or the face as ArcFace cuts it."),
    ] = "head"
    size: Annotated[Size, Field(description=f"The crop's side; {DEFAULT_SIZE} if not given.")] = (
        None
    )
    model: ModelName = None

    @property
    def side(self) -> int | None:
        """Of the crop, or None for the whole photo."""
        return None if self.output == "photo" else self.size or DEFAULT_SIZE

    @model_validator(mode="after")
    def _photo_is_no_crop(self) -> Self:
        if self.output == "photo" and self.size is not None:
            raise InvalidParameter("output=photo keeps the photo's size. Leave out size.", "size")
        if self.output == "photo" and self.frame != "head":
            raise InvalidParameter("output=photo shows all the photo. Leave out frame.", "frame")
        return self


class PictureOptions(FitOptions):
    quality: Annotated[
        int | None,
        Field(
            description="For jpeg and webp. If not given, high; a whole JPEG keeps its own.",
            ge=1,
            le=100,
        ),
    ] = None


class StillOptions(PictureOptions):
    format: Annotated[
        StillFormat | None,
        Field(description="If not given, jpeg; png for a whole photo with transparency."),
    ] = None

    def format_for(self, channels: int) -> StillFormat:
        return self.format or ("png" if channels == 4 else "jpeg")


class TargetOptions(FitOptions):
    transfer: Annotated[Transfer, Field(description="What to take from the driver.")] = "both"
    strength: Annotated[
        float, Field(description="How far to move toward the driver.", ge=0, le=1.5)
    ] = 1.0
    yaw: Annotated[float | None, _angle("yaw", "the nose points to the picture's right")] = None
    pitch: Annotated[float | None, _angle("pitch", "the face looks up")] = None
    roll: Annotated[float | None, _angle("roll", "the head leans clockwise")] = None
    relative: Annotated[
        bool, Field(description="Add the angles to the pose that the face would have without them.")
    ] = False
    smile: Annotated[float, _control("From a mouth turned down to a broad smile.")] = 0.0
    mouth: Annotated[float, _control("From shut to open.")] = 0.0
    eyes: Annotated[float, _control("From shut to wide.")] = 0.0
    wink: Annotated[float, _control("Shuts the eye on the picture's left, or on its right.")] = 0.0
    brows: Annotated[float, _control("From lowered to raised.")] = 0.0
    gaze: Annotated[
        Literal["head", "camera"],
        Field(description="The eyes go with the head and the driver, or look into the lens."),
    ] = "head"
    gaze_x: Annotated[float, _control("Turns the eyes; above 0 to the picture's right.")] = 0.0
    gaze_y: Annotated[float, _control("Turns the eyes; above 0 upward.")] = 0.0
    driver_face: Annotated[int, _face_index("driver")] = 0

    @property
    def angles(self) -> dict[str, Any]:
        return {"yaw": self.yaw, "pitch": self.pitch, "roll": self.roll}

    @property
    def controls(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CONTROLS}

    @property
    def needs_driver(self) -> bool:
        """Unless an angle or a control is given, even at its default."""
        is_turned = set(self.angles.values()) != {None}
        is_edited = not self.model_fields_set.isdisjoint({"relative", *CONTROLS})
        return bool(self.driver_face) or not (is_turned or is_edited)


class ReenactOptions(StillOptions, TargetOptions):
    pass


class InterpolateOptions(TargetOptions, PictureOptions):
    k: Annotated[
        int, Field(description="Frames, the first and the last included.", ge=2, le=120)
    ] = 10
    fps: Annotated[float, Field(description="Frames a second.", ge=1, le=50)] = 10.0
    format: Annotated[
        MorphFormat,
        Field(description="An animation, one PNG from left to right, or a zip of PNGs."),
    ] = "gif"
    loop: Annotated[
        bool,
        Field(description="Play to the end and back, so that an animation repeats with no jump."),
    ] = False


class LiveOptions(TargetOptions):
    motion: Annotated[
        Motion,
        Field(description="The driver's changes since its first frame, or its own pose and look."),
    ] = "relative"
    smooth: Annotated[
        float, Field(description="How much of the tracker's noise is removed.", ge=0, le=1)
    ] = 0.5


class AnimateOptions(LiveOptions, PictureOptions):
    format: Annotated[
        ClipFormat, Field(description="A video with the clip's sound, an animation, or PNGs.")
    ] = "mp4"


class FrontalizeOptions(StillOptions):
    yaw: Annotated[
        float,
        Field(
            description="The view to draw, a multiple of 15 degrees.", ge=-90, le=90, multiple_of=15
        ),
    ] = 0
    expression: Annotated[
        Literal["keep", "neutral"], Field(description="Keep the source's expression or relax it.")
    ] = "keep"
    stage: Annotated[
        Literal["face", "sketch"],
        Field(description="The face, or the sketch that it is drawn from."),
    ] = "face"

    @model_validator(mode="after")
    def _sketch_is_a_crop(self) -> Self:
        if self.stage == "sketch" and self.output == "photo":
            raise InvalidParameter("A sketch is always a crop. Leave out output=photo.", "stage")
        return self


DrawOptions = ReenactOptions | InterpolateOptions | FrontalizeOptions
