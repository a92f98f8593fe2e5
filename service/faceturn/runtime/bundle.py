"""A bundle: a folder of ONNX graphs and the manifest that describes them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from faceturn.errors import BundleError

FORMAT = 1
MANIFEST = "manifest.json"
SystemName = Literal["faces", "pfa", "dgpr"]

_REMEDY = "Export it again with `faceturn export`, or reinstall Faceturn if it is a shipped bundle."


@dataclass(frozen=True)
class TensorSpec:
    """A graph's input or output. `shape` leaves out the leading batch axis."""

    name: str
    shape: tuple[int, ...]
    dtype: str


@dataclass(frozen=True)
class GraphSpec:
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    sha256: str


@dataclass(frozen=True)
class PoseRange:
    """Degrees each way for a target pose, and the largest `turn` from source to target."""

    yaw: float = 90.0
    pitch: float = 60.0
    roll: float = 45.0
    turn: float = 180.0


@dataclass(frozen=True)
class Manifest:
    """What a bundle holds and can do.

    `graphs` is keyed by file name, without `.onnx`. `size` is the side of the pictures that the
    networks work on. `options` narrows a request's fields to the values listed, as in
    `{"output": ["crop"], "size": [128]}`; a field that it leaves out may take any value.
    `crop_version` and `guide_version` are the geometry's that it was trained with, or None where
    it does not depend on one. `extra` is the system's own.
    `guided` networks repair a warp of the head's crop; the others draw a face's crop from scratch.
    """

    system: SystemName
    graphs: Mapping[str, GraphSpec]
    size: int = 128
    pose_range: PoseRange = PoseRange()
    options: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    trained_on: str = ""
    crop_version: int | None = None
    guide_version: int | None = None
    landmarker: str = "mediapipe"
    guided: bool = True
    extra: Mapping[str, Any] = field(default_factory=dict)
    format: int = FORMAT


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.path.name

    def graph_path(self, graph: str) -> Path:
        if graph not in self.manifest.graphs:
            raise BundleError(f"The bundle {self.path} has no graph {graph!r}. {_REMEDY}")
        return self.path / f"{graph}.onnx"

    @property
    def sha256(self) -> str:
        """Of every graph, so the same for the same weights under any name."""
        graphs = sorted(f"{name} {graph.sha256}" for name, graph in self.manifest.graphs.items())
        return hashlib.sha256("\n".join(graphs).encode()).hexdigest()

    @classmethod
    def open(cls, path: str | Path) -> "Bundle":
        """Read a bundle, refusing one that is damaged or in another format."""
        path = Path(path).absolute()
        bundle = cls(path, _read_manifest(path))
        for name, graph in bundle.manifest.graphs.items():
            file = bundle.graph_path(name)
            if not file.is_file() or _sha256(file) != graph.sha256:
                raise BundleError(f"{file} is missing or differs from its manifest. {_REMEDY}")
        return bundle


def write_bundle(folder: str | Path, **fields: Any) -> Bundle:
    """Describe the `.onnx` files in a folder. `fields` are those of `Manifest`, less `graphs`."""
    folder = Path(folder)
    graphs = {file.stem: _describe(file) for file in sorted(folder.glob("*.onnx"))}
    if not graphs:
        raise BundleError(f"{folder} holds no .onnx file. Write the graphs before the manifest.")
    manifest = Manifest(graphs=graphs, **fields)
    (folder / MANIFEST).write_text(json.dumps(asdict(manifest), indent=1) + "\n")
    return Bundle.open(folder)


def _read_manifest(folder: Path) -> Manifest:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if fields["format"] != FORMAT:
            raise BundleError(
                f"The bundle {folder} has format {fields['format']}, and this Faceturn reads "
                f"format {FORMAT}. {_REMEDY}"
            )
        if fields["system"] not in get_args(SystemName):
            raise ValueError(f"unknown system {fields['system']!r}")
        if "geometry" in fields:  # One number for both versions, in the first bundles.
            version = fields["crop_version"] = fields.pop("geometry")
            fields["guide_version"] = version if fields.get("guided", True) else None
        fields["pose_range"] = PoseRange(**fields["pose_range"])
        fields["graphs"] = {name: _graph(**graph) for name, graph in fields["graphs"].items()}
        return Manifest(**fields)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise BundleError(f"{folder / MANIFEST} cannot be read: {error!r}. {_REMEDY}") from error


def _graph(inputs: list[dict[str, Any]], outputs: list[dict[str, Any]], sha256: str) -> GraphSpec:
    def tensor(name: str, shape: list[int], dtype: str) -> TensorSpec:
        return TensorSpec(name, tuple(shape), dtype)

    return GraphSpec(
        tuple(tensor(**i) for i in inputs), tuple(tensor(**o) for o in outputs), sha256
    )


def _describe(file: Path) -> GraphSpec:
    import onnx  # Serving does not install it.

    def tensor(value: onnx.ValueInfoProto, *, is_input: bool) -> TensorSpec:
        kind = value.type.tensor_type
        batch, *shape = (dim.dim_value or -1 for dim in kind.shape.dim)
        if is_input and (batch != -1 or -1 in shape):
            raise BundleError(
                f"Input {value.name!r} of {file} needs a free batch axis and otherwise fixed sizes."
            )
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type).name
        return TensorSpec(value.name, tuple(shape), dtype)

    graph = onnx.load(file, load_external_data=False).graph
    if any(weight.data_location == onnx.TensorProto.EXTERNAL for weight in graph.initializer):
        raise BundleError(f"{file} keeps weights in other files. Export it without external data.")
    weights = {weight.name for weight in graph.initializer}
    return GraphSpec(
        tuple(tensor(value, is_input=True) for value in graph.input if value.name not in weights),
        tuple(tensor(value, is_input=False) for value in graph.output),
        _sha256(file),
    )


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
