"""The error that the training commands show without a traceback."""

from faceturn.errors import FaceturnError


class TrainingError(FaceturnError):
    """Data, a run or a setting cannot be used."""
