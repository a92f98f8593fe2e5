"""The cache of pretrained networks that losses look through."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from safetensors.torch import load_file, save
from torch import Tensor, nn

from faceturn.files import write_atomically

State = Mapping[str, Tensor]


def cache_file(name: str) -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser()
    folder = os.environ.get("FACETURN_LOSS_WEIGHTS", user_cache / "faceturn" / "loss")
    return Path(folder) / f"{name}.safetensors"


def store(name: str, state: State) -> None:
    """Vectors stay as they are: a running variance can be beyond half precision."""
    halves = {key: (v.half() if v.ndim > 1 else v).contiguous() for key, v in state.items()}
    write_atomically(cache_file(name), save(halves))


def load_frozen(network: nn.Module, name: str, fetch: Callable[[], State]) -> None:
    """Fill `network` from the cache, which `fetch` fills on first use, and freeze it."""
    if not cache_file(name).exists():
        store(name, fetch())
    network.load_state_dict(load_file(cache_file(name)))
    network.requires_grad_(False).eval()
