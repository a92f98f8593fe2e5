"""Read: a photo's file or pixels, held to the limits."""

from faceturn.imaging.photo import Photo, PhotoLike
from faceturn.scheduling.job import stage
from faceturn.settings import EngineSettings


def read(photo: PhotoLike, field: str, limits: EngineSettings) -> Photo:
    """Only the header is decoded yet. `field` is what errors call the photo."""
    with stage("decode"):
        return Photo(photo, field, max_bytes=limits.max_bytes, max_pixels=limits.max_pixels)
