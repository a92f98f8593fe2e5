"""The models that an engine has loaded, and what each may be asked."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from faceturn import geometry
from faceturn.errors import BundleError, DeviceError, InvalidParameter, PoseOutOfRange
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.head.pose import Pose
from faceturn.models import System, load_system
from faceturn.models.guided import Warp
from faceturn.models.paper import PaperDgpr
from faceturn.options import (
    CONTROLS,
    AnimateOptions,
    FitOptions,
    FrontalizeOptions,
    InterpolateOptions,
    Options,
    ReenactOptions,
)
from faceturn.runtime.bundle import Bundle, PoseRange
from faceturn.runtime.network import Runtime
from faceturn_weights import MODELS

# A pose that is asked for at a limit comes back from its rotation a hair beyond it.
_SLACK = 0.01
_OPTIONS: dict[str, list[type[Options]]] = {
    "pfa": [ReenactOptions, InterpolateOptions, AnimateOptions],
    "dgpr": [FrontalizeOptions],
}
_OWN_CROP: dict[str, Sequence[Any]] = {"output": ["crop"], "frame": ["face"]}
# A paper's model sees only the 68 landmarks, which leave out the irises.
_NO_GAZE: dict[str, Sequence[Any]] = {"gaze": ["head"], "gaze_x": [0], "gaze_y": [0]}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelInfo:
    """`options` lists the values that the model takes for each field that has a list of them.

    `controls` are the fields that edit an expression by hand, if the model follows them.
    """

    name: str
    system: str
    default: bool
    device: str
    pose_range: PoseRange
    options: Mapping[str, Sequence[Any]]
    trained_on: str
    controls: Sequence[str] = ()


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    system: System
    sha256: str

    def narrow[Asked: FitOptions](self, options: Asked) -> Asked:
        """Refuse what was asked for and this model lacks, and give it defaults that it has."""
        defaults = {}
        for name, value in options:
            allowed = self.info.options.get(name)
            if allowed is None or value in allowed:
                continue
            if name in options.model_fields_set and value is not None:
                choices = " or ".join(map(str, allowed))
                raise InvalidParameter(f"Model {self.info.name} takes {name} = {choices}.", name)
            if name != "size":  # `size_for` chooses that, and only for a crop.
                defaults[name] = allowed[0]
        return options.model_copy(update=defaults)

    def size_for(self, wanted: int) -> int:
        """A crop's side: the one wanted if the model draws it, else its own."""
        sizes = self.info.options.get("size", [wanted])
        return wanted if wanted in sizes else sizes[0]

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
        self._runtime = runtime
        self._paths = _bundle_paths(MODELS) | (_bundle_paths(folder) if folder else {})
        self.models: dict[str, Model] = {}
        self.unusable: dict[str, str] = {}
        """Why each bundle that is not among the models was left out."""
        for name in self._paths:
            with self.trying(name) as path:
                self.models[name] = _load(path, runtime, finder)

    @contextmanager
    def trying(self, name: str) -> Iterator[Path]:
        """Report and leave out a bundle that fails in the block, unless it is a default."""
        path = self._paths[name]
        try:
            yield path
        except DeviceError:
            raise
        except Exception as error:
            reason = str(error)
            if not isinstance(error, BundleError):
                reason = f"The bundle {path} cannot be used ({error!r}). Export it again."
            if name in _OPTIONS:
                raise BundleError(reason) from error
            _log.error("Model %s is left out. %s", name, reason)
            self.unusable[name] = reason
            self.models.pop(name, None)
            self._runtime.unload(path)

    def choose(self, system: str, name: str | None) -> Model:
        """The default model of a system is the one named after it."""
        models = {key: model for key, model in self.models.items() if model.info.system == system}
        if model := models.get(system if name is None else name):
            return model
        why = f"Model {name} is unusable, and the log says why. " if name in self.unusable else ""
        raise InvalidParameter(f"{why}model must be one of: {', '.join(models)}.", "model")

    def choose_for[Asked: FitOptions](self, system: str, options: Asked) -> tuple[Model, Asked]:
        """The model that some options name, and those options narrowed to it."""
        model = self.choose(system, options.model)
        return model, model.narrow(options)


def bare_warp(finder: FaceFinder) -> Model:
    """The geometry with no generator, to measure models against."""
    info = ModelInfo("bare-warp", "warp", False, "cpu", PoseRange(), {}, trained_on="")
    return Model(info, Warp(finder), sha256="")


def _bundle_paths(folder: Path) -> dict[str, Path]:
    paths = {path.name: path for path in sorted(Path(folder).absolute().glob("[!._]*/"))}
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
    if bundle.name in _OPTIONS and bundle.name != manifest.system:
        raise BundleError(f"{path} is a {manifest.system} model. Give its folder another name.")
    _check_versions(bundle)
    lacking = {"pfa": () if manifest.guided else _NO_GAZE, "dgpr": CONTROLS}[manifest.system]
    info = ModelInfo(
        name=bundle.name,
        system=manifest.system,
        default=bundle.name == manifest.system,
        device=runtime.device,
        pose_range=manifest.pose_range,
        options=_choices(bundle),
        trained_on=manifest.trained_on,
        controls=[name for name in CONTROLS if name not in lacking],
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
    system = load_system(bundle, runtime, finder)
    loaded = {network.path.stem for network in runtime.networks_of(path)}
    read = PaperDgpr.EXTRA if isinstance(system, PaperDgpr) else ()
    if unused := sorted((manifest.graphs.keys() - loaded) | (manifest.extra.keys() - read)):
        _log.warning("Model %s has parts that this Faceturn does not use: %s", bundle.name, unused)
    return Model(info, system, bundle.sha256)


def _choices(bundle: Bundle) -> dict[str, Sequence[Any]]:
    manifest = bundle.manifest
    operations = _OPTIONS[manifest.system]
    known = {name for options in operations for name in options.model_fields}
    if unknown := sorted(manifest.options.keys() - known):
        raise BundleError(
            f"The bundle {bundle.path} limits options that this Faceturn lacks: {unknown}. "
            "Upgrade Faceturn."
        )
    choices: dict[str, Sequence[Any]] = {
        name: list(get_args(field.annotation))
        for options in operations
        for name, field in options.model_fields.items()
        if isinstance(field.default, str) and name != "format"
    }
    if not manifest.guided:
        choices |= {name: only for name, only in (_OWN_CROP | _NO_GAZE).items() if name in known}
    return choices | dict(manifest.options)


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
