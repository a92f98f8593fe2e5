"""Still pictures, each marked as synthetic and carrying nothing else from the source's file."""

import io

from PIL import Image, PngImagePlugin

from faceturn.arrays import Pixels
from faceturn.choices import MorphFormat, StillFormat
from faceturn.errors import InvalidParameter
from faceturn.imaging.colour import opaque_image
from faceturn.imaging.jpeg import JpegCompression

SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia"
XMP = (
    '<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>'
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"'
    ' xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"'
    f' xmp:CreatorTool="Faceturn" Iptc4xmpExt:DigitalSourceType="{SOURCE_TYPE}"/>'
    '</rdf:RDF></x:xmpmeta><?xpacket end="r"?>'
).encode()

JPEG_QUALITY, WEBP_QUALITY = 95, 92

_MAX_WEBP_SIDE = 16_383


def check_quality(format: StillFormat | MorphFormat | None, quality: int | None) -> None:
    if quality is not None and format not in (None, "jpeg", "webp"):
        raise InvalidParameter(f"quality is for jpeg and webp, not for {format}.", "quality")


def encode_still(
    pixels: Pixels,
    format: StillFormat,
    quality: int | None = None,
    like: JpegCompression | None = None,
) -> bytes:
    """Encode RGB or RGBA. A JPEG is compressed `like` another, but at `quality` if given."""
    image = opaque_image(pixels) if format == "jpeg" else Image.fromarray(pixels)
    return encode_image(image, format, quality, like)


def encode_image(
    image: Image.Image,
    format: StillFormat,
    quality: int | None = None,
    like: JpegCompression | None = None,
) -> bytes:
    file = io.BytesIO()
    if format == "jpeg":
        sampling = {"subsampling": like.subsampling} if like else {}
        if like and not quality:
            image.save(file, "JPEG", qtables=like.tables, xmp=XMP, **sampling)
        else:
            image.save(file, "JPEG", quality=quality or JPEG_QUALITY, xmp=XMP, **sampling)
    elif format == "png":
        # Pillow's `xmp` argument does nothing for PNG.
        text = PngImagePlugin.PngInfo()
        text.add_itxt("XML:com.adobe.xmp", XMP)
        image.save(file, "PNG", compress_level=2, pnginfo=text)
    elif max(image.size) > _MAX_WEBP_SIDE:
        raise InvalidParameter(f"WebP ends at {_MAX_WEBP_SIDE} px a side. Use PNG.", "format")
    else:
        image.save(file, "WEBP", quality=quality or WEBP_QUALITY, method=2, xmp=XMP)
    return file.getvalue()
