"""What to make of each photo."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from faceturn.choices import ARCFACE_SIZE
from faceturn.errors import InvalidParameter
from faceturn.options import DEFAULT_SIZE, MAX_ANGLES, ModelName, Options, Size

DEFAULT_MAX_TURN, ANY_TURN = 45, 180
_PAST_A_RANGE = 15  # degrees: photos are seldom quite frontal


def _range(axis: str) -> Any:
    text = f"Give each new picture a random {axis} between two angles, not its driver's."
    return Field(description=text)


class AugmentOptions(Options):
    strategy: Annotated[
        Literal["s1", "s2", "s3", "frontal"],
        Field(
            description="Step 3, 6 or 10 of a 10-step morph to a random driver; or the front view."
        ),
    ] = "s3"
    copies: Annotated[int, Field(description="New pictures of each photo.", ge=1, le=100)] = 1
    seed: Annotated[int, Field(description="Chooses the drivers and the angles.", ge=0)] = 0
    yaw: Annotated[tuple[float, float] | None, _range("yaw")] = None
    pitch: Annotated[tuple[float, float] | None, _range("pitch")] = None
    max_turn: Annotated[
        float | None,
        Field(
            description=f"The most degrees that a head turns; by default {DEFAULT_MAX_TURN}, or "
            "enough for the ranges given, and for frontal all that the model draws.",
            ge=1,
            le=ANY_TURN,
        ),
    ] = None
    align: Annotated[
        Literal["head", "arcface"],
        Field(description="A square around the head, or the face on ArcFace's five points."),
    ] = "head"
    size: Annotated[
        Size,
        Field(
            description=f"Each picture's side; if not given {DEFAULT_SIZE}, or {ARCFACE_SIZE} for "
            "arcface."
        ),
    ] = None
    format: Annotated[Literal["jpeg", "png"], Field(description="The format of every picture.")] = (
        "jpeg"
    )
    model: ModelName = None

    @property
    def side(self) -> int:
        return self.size or (ARCFACE_SIZE if self.align == "arcface" else DEFAULT_SIZE)

    @property
    def widest_turn(self) -> float:
        if self.strategy == "frontal":
            return float(self.max_turn or ANY_TURN)
        asked = max(map(abs, (0, *(self.yaw or ()), *(self.pitch or ()))))
        return float(self.max_turn or max(DEFAULT_MAX_TURN, asked + _PAST_A_RANGE))

    @property
    def system(self) -> str:
        return "dgpr" if self.strategy == "frontal" else "pfa"

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        ranges = {"yaw": self.yaw, "pitch": self.pitch}
        for axis, ends in ranges.items():
            limit = MAX_ANGLES[axis]
            if ends and not -limit <= ends[0] <= ends[1] <= limit:
                raise InvalidParameter(
                    f"{axis} takes two angles from {-limit} to {limit}, the lower first.", axis
                )
        for name, is_given in ({"copies": self.copies > 1} | ranges).items():
            if is_given and self.strategy == "frontal":
                raise InvalidParameter(f"A face has one front view. Leave out {name}.", name)
        return self
