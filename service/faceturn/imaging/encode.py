"""Still pictures, each marked as synthetic and carrying nothing else from the source's file."""

import io

from PIL import Image, PngImagePlugin

from faceturn.arrays import Pixels
from faceturn.choices import StillFormat
from faceturn.errors import InvalidParameter
from faceturn.imaging.colour import opaque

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

_MAX_WEBP_SIDE = 16_383


def encode_still(pixels: Pixels, format: StillFormat) -> bytes:
    """Encode RGB or RGBA."""
    return encode_image(Image.fromarray(opaque(pixels) if format == "jpeg" else pixels), format)


def encode_image(image: Image.Image, format: StillFormat) -> bytes:
    file = io.BytesIO()
    if format == "jpeg":
        image.save(file, "JPEG", quality=95, xmp=XMP)
    elif format == "png":
        # Pillow's `xmp` argument does nothing for PNG.
        text = PngImagePlugin.PngInfo()
        text.add_itxt("XML:com.adobe.xmp", XMP)
        image.save(file, "PNG", compress_level=2, pnginfo=text)
    elif max(image.size) > _MAX_WEBP_SIDE:
        raise InvalidParameter(f"WebP ends at {_MAX_WEBP_SIDE} px a side. Use PNG.", "format")
    else:
        image.save(file, "WEBP", quality=92, method=2, xmp=XMP)
    return file.getvalue()
