"""PyTorch's Muon for convolutions, which it takes only as matrices."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class KernelMuon(torch.optim.Muon):
    """Steps matrices that share their memory with channels-last kernels."""

    def __init__(self, kernels: Iterable[nn.Parameter], rate: float) -> None:
        self._pairs = [(kernel, _matrix(kernel.detach())) for kernel in kernels]
        matrices = [matrix for _, matrix in self._pairs]
        super().__init__(matrices, rate, weight_decay=0.02, adjust_lr_fn="match_rms_adamw")

    def take_gradients(self) -> None:
        for kernel, matrix in self._pairs:
            matrix.grad = None if kernel.grad is None else _matrix(kernel.grad)


def _matrix(kernel: Tensor) -> Tensor:
    return kernel.movedim(1, -1).view(len(kernel), -1)
