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
    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal"

    def __init__(self, detail: str, field: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.field = field


class MalformedRequest(RequestError):
    status, code = 400, "malformed_request"


class Unauthorized(RequestError):
    status, code = 401, "unauthorized"


class NotFound(RequestError):
    status, code = 404, "not_found"


class MethodNotAllowed(RequestError):
    status, code = 405, "method_not_allowed"


class UploadTimeout(RequestError):
    status, code = 408, "upload_timeout"


class TooLarge(RequestError):
    status, code = 413, "too_large"


class UnsupportedImage(RequestError):
    status, code = 415, "unsupported_image"


class CorruptImage(RequestError):
    status, code = 422, "corrupt_image"


class NoFace(RequestError):
    status, code = 422, "no_face"


class PoseOutOfRange(RequestError):
    status, code = 422, "pose_out_of_range"


class InvalidParameter(RequestError):
    status, code = 422, "invalid_parameter"


class Overloaded(RequestError):
    status, code = 503, "overloaded"


class Timeout(RequestError):
    status, code = 504, "timeout"
