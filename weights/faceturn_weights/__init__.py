"""The shipped model bundles."""

from pathlib import Path

ROOT = Path(__file__).parent
FACES = ROOT / "faces"
MODELS = ROOT / "models"
HEAD = ROOT / "head.npz"
ATLAS = HEAD.with_name("atlas.npy")
