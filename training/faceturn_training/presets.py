"""What `faceturn train` can train, by name."""

from faceturn_training.paper.dgpr import DgprPaper
from faceturn_training.paper.pfa import PfaPaper
from faceturn_training.recipe import Preset
from faceturn_training.steps.dgpr import DgprPreset
from faceturn_training.steps.pfa import PfaPreset

PRESETS: dict[str, Preset] = {
    "pfa": PfaPreset(),
    "dgpr": DgprPreset(),
    "pfa-paper": PfaPaper(),
    "dgpr-paper": DgprPaper(),
}
