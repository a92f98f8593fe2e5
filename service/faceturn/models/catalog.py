"""The models that an engine has loaded, and what each may be asked."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from faceturn import geometry
from faceturn.errors import BundleError, InvalidParameter, PoseOutOfRange
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.pose import Pose
from faceturn.models import System, load_system
from faceturn.models.paper import face_crop
from faceturn.options import FrontalizeOptions, ReenactOptions, declared
from faceturn.runtime.bundle import Bundle, PoseRange
from faceturn.runtime.network import Runtime
from faceturn_weights import MODELS

# A pose that is asked for at a limit comes back from its rotation a hair beyond it.
_SLACK = 0.01
_OPTIONS = {"pfa": ReenactOptions, "dgpr": FrontalizeOptions}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelInfo:
    """`options` lists the values that the model takes for each field that has a list of them."""

    name: str
    system: str
    default: bool
    device: str
    pose_range: PoseRange
    options: Mapping[str, Sequence[Any]]
    trained_on: str


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    system: System
    crop: Callable[[Head], Crop]

    def narrow(self, options: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """Refuse what was asked for and this model lacks, and give it defaults that it has."""
        narrowed = dict(options)
        for name, allowed in self.info.options.items():
            if name not in options or options[name] in allowed:
                continue
            if given.get(name) is not None:
                choices = " or ".join(map(str, allowed))
                raise InvalidParameter(f"Model {self.info.name} takes {name} = {choices}.", name)
            narrowed[name] = allowed[0]
        return narrowed

    def check_turn(self, source: Pose, target: Pose, blame: Mapping[str, str]) -> None:
        """`blame` names the field that set each axis of the target."""
        limits = self.info.pose_range
        for axis in blame:
            angle, limit = getattr(target, axis), getattr(limits, axis)
            # A source may stay as far out as it already is.
            if abs(angle) > max(limit, abs(getattr(source, axis))) + _SLACK:
                raise PoseOutOfRange(
                    f"The target's {axis} is {angle:.0f} degrees, and model {self.info.name} "
                    f"draws up to {limit:g} each way. Ask for less.",
                    blame[axis],
                )
        if (turn := source.turn_to(target)) > limits.turn + _SLACK:
            is_mostly_yaw = abs(target.yaw - source.yaw) >= abs(target.pitch - source.pitch)
            raise PoseOutOfRange(
                f"That turns the head by {turn:.0f} degrees, and model {self.info.name} draws "
                f"turns of up to {limits.turn:g}. Ask for a pose nearer the source's (yaw "
                f"{source.yaw:.0f}, pitch {source.pitch:.0f}), or send another source.",
                blame["yaw" if is_mostly_yaw else "pitch"],
            )


class Catalog:
    """The shipped bundles and those of one more folder, which replace any of the same name."""

    def __init__(self, folder: Path | None, runtime: Runtime, finder: FaceFinder) -> None:
        paths = _bundle_paths(MODELS) | (_bundle_paths(folder) if folder else {})
        self.models = {name: _load(path, runtime, finder) for name, path in paths.items()}

    def choose(self, system: str, name: str | None) -> Model:
        """The default model of a system is the one named after it."""
        models = {key: model for key, model in self.models.items() if model.info.system == system}
        if model := models.get(system if name is None else name):
            return model
        raise InvalidParameter(f"model must be one of: {', '.join(models)}.", "model")


def _bundle_paths(folder: Path) -> dict[str, Path]:
    paths = {path.name: path for path in sorted(Path(folder).glob("[!._]*/"))}
    if not paths:
        raise BundleError(
            f"{folder} has no subfolders. Name the folder that holds the bundles, not a bundle."
        )
    return paths


def _load(path: Path, runtime: Runtime, finder: FaceFinder) -> Model:
    bundle = Bundle.open(path)
    manifest = bundle.manifest
    if manifest.system not in _OPTIONS:
        raise BundleError(f"{path} draws no faces. Move it out of the folder of models.")
    _check_versions(bundle)
    lists = {
        name: list(get_args(kind))
        for name, (kind, option) in declared(_OPTIONS[manifest.system]).items()
        if isinstance(option.default, str)
    }
    info = ModelInfo(
        name=bundle.name,
        system=manifest.system,
        default=bundle.name == manifest.system,
        device=runtime.device,
        pose_range=manifest.pose_range,
        options=lists | dict(manifest.options),
        trained_on=manifest.trained_on,
    )
    if manifest.landmarker != finder.landmarker:
        _log.warning(
            "Model %s was trained on %s's landmarks and is given %s's. For its best results, "
            "prepare its data with --landmarker %s and fine-tune it.",
            bundle.name,
            manifest.landmarker,
            finder.landmarker,
            finder.landmarker,
        )
    crop = head_crop if manifest.guided else face_crop
    return Model(info, load_system(bundle, runtime, finder), crop)


def _check_versions(bundle: Bundle) -> None:
    crop, guide = bundle.manifest.crop_version, bundle.manifest.guide_version
    if crop not in (None, geometry.CROP_VERSION):
        raise BundleError(
            f"The bundle {bundle.path} was trained with crop version {crop}, and this Faceturn has "
            f"version {geometry.CROP_VERSION}. Prepare, train and export it again, or install the "
            "Faceturn that made it."
        )
    if guide not in (None, *range(1, geometry.GUIDE_VERSION + 1)):
        raise BundleError(
            f"The bundle {bundle.path} was trained with guide version {guide}, and this Faceturn "
            f"serves versions up to {geometry.GUIDE_VERSION}. Upgrade Faceturn."
        )
