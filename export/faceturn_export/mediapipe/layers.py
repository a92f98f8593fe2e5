"""One PyTorch layer for each TFLite operation. Pictures flow channels first."""

from collections.abc import Callable

import tflite
import torch
from flatbuffers import flexbuffers
from torch import Tensor, nn

from faceturn_export.mediapipe.attention import CropRegion, FindRegion, from_region
from faceturn_export.mediapipe.flatbuffer import Operation
from faceturn_training.mesh.network import PadChannels


class Function(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *tensors: Tensor) -> Tensor:
        return self.function(*tensors)


def build_layer(op: Operation) -> nn.Module:
    layer = _bare_layer(op)
    match getattr(op.options, "FusedActivationFunction", int)():
        case tflite.ActivationFunctionType.NONE:
            return layer
        case tflite.ActivationFunctionType.RELU:
            return _Rectified(layer)
        case other:
            raise NotImplementedError(f"TFLite's fused activation {other}")


class _Scale(nn.Module):
    factor: Tensor

    def __init__(self, factor: Tensor) -> None:
        super().__init__()
        self.register_buffer("factor", factor, persistent=False)

    def forward(self, tensor: Tensor) -> Tensor:
        return tensor * self.factor


class _Rectified(nn.Module):
    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, *tensors: Tensor) -> Tensor:
        return torch.relu(self.layer(*tensors))


def _bare_layer(op: Operation) -> nn.Module:
    options = op.options
    match op.kind:
        case "CONV_2D" | "DEPTHWISE_CONV_2D":
            return _convolution(op)
        case "Convolution2DTransposeBias":
            weight, bias = map(torch.from_numpy, op.constants)
            layer = nn.ConvTranspose2d(weight.shape[3], len(bias), 2, 2)
            layer.load_state_dict({"weight": weight.permute(3, 0, 1, 2), "bias": bias})
            return layer
        case "PRELU":
            slopes = nn.PReLU(op.output_shape[3])
            slopes.load_state_dict({"weight": torch.from_numpy(op.constants[0]).flatten()})
            return slopes
        case "MAX_POOL_2D" | "AVERAGE_POOL_2D":
            pool = nn.MaxPool2d if op.kind == "MAX_POOL_2D" else nn.AvgPool2d
            return pool(options.FilterHeight(), options.StrideH())
        case "PAD":
            _, (top, bottom), (left, right), channels = op.constants[0].tolist()
            if any(channels):
                return PadChannels(op.input_shape[3], op.output_shape[3])
            return nn.ZeroPad2d((left, right, top, bottom))
        case "RESIZE_BILINEAR" if options.HalfPixelCenters():
            return nn.Upsample(scale_factor=op.output_shape[1] / op.input_shape[1], mode="bilinear")
        case "DEPTH_TO_SPACE":
            return Function(lambda features: _depth_to_space(features, options.BlockSize()))
        case "RESHAPE":
            return Function(lambda tensor: _reshape(tensor, op.output_shape))
        case "CONCATENATION" if len(op.output_shape) == 3:
            return Function(lambda *tensors: torch.cat(tensors, options.Axis()))
        case "STRIDED_SLICE" if op.input_shape == op.output_shape:
            return nn.Identity()
        case "MUL" if op.constants:
            factor = torch.from_numpy(op.constants[0])
            # TFLite's regions are 4x4, with a depth row and column that nothing uses.
            return _Scale(factor[:, :2, [0, 1, 3]] if factor.shape == (1, 4, 4) else factor)
        case "MUL":
            return Function(torch.mul)
        case "ADD":
            return Function(torch.add)
        case "RELU":
            return nn.ReLU()
        case "HARD_SWISH":
            return nn.Hardswish()
        case "LOGISTIC":
            return nn.Sigmoid()
        case "Landmarks2TransformMatrix":
            named = flexbuffers.Loads(options)
            ends = named["left_rotation_idx"], named["right_rotation_idx"]
            return FindRegion(named["subset_idxs"], *ends, named["scale_x"], named["output_width"])
        case "TransformTensorBilinear":
            return CropRegion(op.output_shape[1])
        case "TransformLandmarks":
            return Function(from_region)
    raise NotImplementedError(f"TFLite's {op.kind}, as used for tensor {op.output}")


def _convolution(op: Operation) -> nn.Conv2d:
    weight, bias = map(torch.from_numpy, op.constants)
    depthwise = op.kind == "DEPTHWISE_CONV_2D"
    weight = weight.permute(3, 0, 1, 2) if depthwise else weight.permute(0, 3, 1, 2)
    kernel, stride = weight.shape[2], op.options.StrideH()
    padding = max((op.output_shape[1] - 1) * stride + kernel - op.input_shape[1], 0)
    layer = _Convolution(
        op.input_shape[3], len(bias), kernel, stride, padding // 2,
        groups=len(bias) if depthwise else 1,
    )  # fmt: skip
    layer.lopsided = bool(padding % 2)
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


class _Convolution(nn.Conv2d):
    lopsided = False
    """TensorFlow puts an odd row and column of padding at the bottom and right."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(nn.functional.pad(input, (0, 1, 0, 1)) if self.lopsided else input)


def _depth_to_space(features: Tensor, block: int) -> Tensor:
    _, channels, height, width = features.shape
    cells = features.reshape(-1, block, block, channels // block**2, height, width)
    return cells.permute(0, 3, 4, 1, 5, 2).flatten(4, 5).flatten(2, 3)


def _reshape(tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    if tensor.ndim == 4:
        tensor = tensor.permute(0, 2, 3, 1)
    tensor = tensor.reshape(-1, *shape[1:])
    return tensor.permute(0, 3, 1, 2) if tensor.ndim == 4 else tensor
