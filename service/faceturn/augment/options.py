"""What to make of each photo."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypedDict

from faceturn.errors import InvalidParameter
from faceturn.options import DEFAULT_SIZE, Option, ReenactOptions, declared

ARCFACE_SIZE = 112
AXES = ("yaw", "pitch")


def _range(axis: str) -> Option:
    return Option(f"Give each new picture a random {axis} between two angles, not its driver's.")


class AugmentOptions(TypedDict, total=False):
    strategy: Annotated[
        Literal["s1", "s2", "s3", "frontal"],
        Option("Step 3, 6 or 10 of a 10-step morph to a random driver; or the front view.", "s3"),
    ]
    copies: Annotated[int, Option("New pictures of each photo.", 1, low=1, high=100)]
    seed: Annotated[int, Option("Chooses the drivers and the angles.", 0, low=0)]
    yaw: Annotated[tuple[float, float] | None, _range("yaw")]
    pitch: Annotated[tuple[float, float] | None, _range("pitch")]
    align: Annotated[
        Literal["head", "arcface"],
        Option("A square around the head, or the face on ArcFace's five points.", "head"),
    ]
    size: Annotated[
        int | None,
        Option(
            f"Each picture's side; if not given {DEFAULT_SIZE}, or {ARCFACE_SIZE} for arcface.",
            low=64,
            high=1024,
        ),
    ]
    format: Annotated[Literal["jpeg", "png"], Option("The format of every picture.", "jpeg")]
    model: Annotated[str | None, declared(ReenactOptions)["model"][1]]


def complete(given: Mapping[str, Any]) -> dict[str, Any]:
    """Check the options, and fill in those left out."""
    from faceturn.validation import validate  # The command line starts without pydantic.

    asked = dict(validate(AugmentOptions, given))
    recipe: dict[str, Any] = asked | {
        "size": asked["size"] or (ARCFACE_SIZE if asked["align"] == "arcface" else DEFAULT_SIZE)
    }
    for axis in AXES:
        limit = declared(ReenactOptions)[axis][1].high or 0
        if recipe[axis] and not -limit <= recipe[axis][0] <= recipe[axis][1] <= limit:
            raise InvalidParameter(
                f"{axis} takes two angles from {-limit} to {limit}, the lower first.", axis
            )
    if recipe["strategy"] == "frontal":
        for name, default in {"copies": 1, "yaw": None, "pitch": None}.items():
            if recipe[name] != default:
                raise InvalidParameter(f"A face has one front view. Leave out {name}.", name)
    return recipe


def system_of(recipe: Mapping[str, Any]) -> str:
    return "dgpr" if recipe["strategy"] == "frontal" else "pfa"
