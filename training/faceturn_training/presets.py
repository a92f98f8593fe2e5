"""What `faceturn train` can train, by name."""

from faceturn_training.models.guided.dgpr import DgprPreset
from faceturn_training.models.guided.pfa import PfaPreset
from faceturn_training.models.paper.dgpr import DgprPaper
from faceturn_training.models.paper.pfa import PfaPaper
from faceturn_training.trainer.recipe import Preset

PRESETS: dict[str, Preset] = {
    "pfa": PfaPreset(),
    "dgpr": DgprPreset(),
    "pfa-paper": PfaPaper(),
    "dgpr-paper": DgprPaper(),
}
