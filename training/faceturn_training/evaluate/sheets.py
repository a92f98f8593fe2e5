"""Contact sheets, for the faults that no figure sees."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw

from faceturn_training.data.prepared import Prepared
from faceturn_training.evaluate.evaluator import TrialResult

TILE, CAPTION, GAP = 192, 16, 8
COLUMNS, WORST, SPREAD = 3, 12, 12


def contact_sheet(data: Prepared, results: Sequence[TrialResult]) -> Image.Image:
    """Source, driver or real frontal photo, and result: the worst, then a spread to the best."""
    ranked = sorted(results, key=lambda result: result.figures.get("likeness", -np.inf))
    refused = [result for result in ranked if result.jpeg is None]
    # A refusal has nothing to look at, so one row of them is enough.
    ranked = refused[:COLUMNS] + [result for result in ranked if result.jpeg]
    rest = ranked[WORST:]
    picks = np.linspace(0, len(rest) - 1, min(SPREAD, len(rest))).round().astype(int)
    shown = ranked[:WORST] + [rest[pick] for pick in picks]

    width, height = 3 * TILE + GAP, TILE + CAPTION
    sheet = Image.new("RGB", (COLUMNS * width, -(-len(shown) // COLUMNS) * height))
    for place, result in enumerate(shown):
        x, y = place % COLUMNS * width, place // COLUMNS * height
        source, other = data[result.trial.source], data[result.trial.other]
        tiles = [Image.fromarray(source.pixels), Image.fromarray(other.pixels)]
        tiles += [Image.open(BytesIO(result.jpeg))] if result.jpeg else []
        for column, tile in enumerate(tiles):
            sheet.paste(tile.resize((TILE, TILE)), (x + column * TILE, y))
        caption = f"{_caption(result)}   {source.name[-60:]}"
        ImageDraw.Draw(sheet).text((x + 2, y + TILE + 2), caption)
    return sheet


def _caption(result: TrialResult) -> str:
    if result.figures["answered"]:
        pose = ", pose error {pose_error:.1f}" if "pose_error" in result.figures else ""
        return ("likeness {likeness:.2f}" + pose).format_map(result.figures)
    return "no face in the result" if result.jpeg else "turn refused"
