"""Augmenting a data set of faces with new poses, as in PFA-GAN's eq. 15-19."""

from faceturn.augment.options import AugmentOptions
from faceturn.augment.rows import Summary
from faceturn.augment.run import augment

__all__ = ["AugmentOptions", "Summary", "augment"]
