"""The playground's view of an upload. Browsers lack some formats, and ignore the EXIF of others."""

from fastapi.responses import Response

from faceturn.imaging.encode import encode_still
from faceturn.options import AnalyzeOptions
from faceturn.pipeline.locate import reduction_to
from faceturn.pipeline.read import read
from faceturn.scheduling.job import current_job, stage
from faceturn.settings import EngineSettings

_LONGEST_SIDE = 2048


class PreviewOptions(AnalyzeOptions):
    pass


def preview(source: bytes, settings: EngineSettings) -> Response:
    """A JPEG in the frame of /analyze, of which each pixel spans `X-Faceturn-Reduction`."""
    photo = read(source, "source", settings)
    current_job().begin(photo.reading_bytes)
    with stage("decode"):
        overview = photo.overview(reduction_to(photo.longest_side, _LONGEST_SIDE))
    headers = {"Cache-Control": "no-store", "X-Faceturn-Reduction": str(overview.reduction)}
    with stage("encode"):
        return Response(encode_still(overview.pixels, "jpeg"), 200, headers, "image/jpeg")
