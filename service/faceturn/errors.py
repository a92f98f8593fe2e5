"""Everything that Faceturn raises on purpose.

FaceturnError
    SetupError              the install, a bundle or the device is unusable
    RequestError            one request cannot be answered; has `code`, `status` and `field`
"""

from typing import ClassVar


class FaceturnError(Exception):
    """The message says what to do about it."""


class SetupError(FaceturnError):
    pass


class BundleError(SetupError):
    pass


class DeviceError(SetupError):
    pass


class RequestError(FaceturnError):
    """The request failed. With this code, the fault is the service's, and its log has more."""

    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal"

    def __init__(self, detail: str, field: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.field = field


class MalformedRequest(RequestError):
    """The body is not complete, valid multipart/form-data."""

    status, code = 400, "malformed_request"


class Unauthorized(RequestError):
    """The service needs a key, and the request has no valid one."""

    status, code = 401, "unauthorized"


class NotFound(RequestError):
    """There is nothing at this path."""

    status, code = 404, "not_found"


class MethodNotAllowed(RequestError):
    """This path takes another method."""

    status, code = 405, "method_not_allowed"


class UploadTimeout(RequestError):
    """The upload stalled or was too slow."""

    status, code = 408, "upload_timeout"


class TooLarge(RequestError):
    """A picture has too many bytes or pixels, or a morph too many frames for its size."""

    status, code = 413, "too_large"


class UnsupportedImage(RequestError):
    """A file is not a picture in a format that can be read."""

    status, code = 415, "unsupported_image"


class CorruptImage(RequestError):
    """A picture is damaged or cut short."""

    status, code = 422, "corrupt_image"


class NoFace(RequestError):
    """A photo has no face, or the chosen face cannot be fitted."""

    status, code = 422, "no_face"


class PoseOutOfRange(RequestError):
    """The pose or the turn is beyond what the model can draw."""

    status, code = 422, "pose_out_of_range"


class InvalidParameter(RequestError):
    """A field is missing, repeated, unknown or out of range, or the model or install lacks it."""

    status, code = 422, "invalid_parameter"


class Overloaded(RequestError):
    """The service is full or stopping. Wait for the seconds in Retry-After, and try again."""

    status, code = 503, "overloaded"


class Timeout(RequestError):
    """The work took longer than the service allows."""

    status, code = 504, "timeout"


SERVICE_ERRORS: list[type[RequestError]] = [RequestError, *RequestError.__subclasses__()]
"""What the service may answer. Subclasses made elsewhere are not among them."""
