"""Every bad request gets the contract's error."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

MULTIPART = {"content-type": "multipart/form-data; boundary=b"}


@pytest.mark.parametrize(
    ("route", "fields", "field"),
    [
        *(("/reenact", {"yaw": value}, "yaw") for value in ("nan", "inf", "1e999", "left", 91)),
        ("/reenact", {}, "driver"),
        ("/reenact", {"yaw": 5, "driver_face": 1}, "driver"),
        ("/reenact", {"yaw": 5, "strength": "NaN"}, "strength"),
        ("/reenact", {"yaw": 5, "size": 63}, "size"),
        ("/reenact", {"yaw": 5, "size": 256, "output": "photo"}, "size"),
        ("/reenact", {"yaw": 5, "face": 1}, "face"),
        ("/reenact", {"yaw": 5, "model": "../pfa"}, "model"),
        ("/reenact", {"yaw": 5, "model": "dgpr"}, "model"),
        ("/reenact", {"yaw": 5, "format": "gif"}, "format"),
        ("/reenact", {"yaw": 5, "self": 1}, "self"),
        ("/reenact", {"driver": "photo.jpg"}, "driver"),
        ("/reenact?pitch=5", {"yaw": 5}, "pitch"),
        ("/interpolate", {"yaw": 5, "k": 1}, "k"),
        ("/interpolate", {"yaw": 5, "k": 2.5}, "k"),
        ("/interpolate", {"yaw": 5, "loop": "true", "format": "zip"}, "loop"),
        ("/frontalize", {"yaw": 20}, "yaw"),
        ("/frontalize", {"stage": "sketch", "output": "photo"}, "stage"),
        ("/frontalize", {"driver": bytes(1000)}, "driver"),
        ("/analyze", {"yaw": 5}, "yaw"),
    ],
)
def test_a_bad_field_is_named(post, refusal, route, fields, field):
    assert refusal(post(route, **fields)) == (422, "invalid_parameter", field)


def test_missing_and_repeated_parts(client, refusal, astronaut_jpeg):
    source = ("source", astronaut_jpeg)
    for request, field in [
        ({}, "source"),
        ({"data": {"yaw": "5"}}, "source"),
        ({"files": {"driver": astronaut_jpeg}}, "source"),
        ({"files": [source, source]}, "source"),
        ({"files": [source], "data": {"yaw": ["5", "6"]}}, "yaw"),
    ]:
        assert refusal(client.post("/reenact", **request)) == (422, "invalid_parameter", field)


def test_a_browsers_unfilled_fields_are_absent(client, astronaut_jpeg):
    files = {"source": astronaut_jpeg, "driver": ("", b"")}
    assert client.post("/reenact", files=files, data={"yaw": "5", "size": ""}).status_code == 200


@pytest.mark.parametrize("field", ["source", "driver"])
def test_a_bad_picture_is_named(post, refusal, saved, astronaut_jpeg, field):
    for data, status, code in [
        (b"", 415, "unsupported_image"),
        (b"plain text", 415, "unsupported_image"),
        (astronaut_jpeg[:20_000], 422, "corrupt_image"),
        (saved(Image.new("RGB", (300, 200), "grey")), 422, "no_face"),
        (saved(Image.new("RGB", (1, 1))), 422, "no_face"),
        (saved(Image.new("RGB", (20_000, 2)), "JPEG"), 422, "no_face"),
        (saved(Image.new("1", (11_000, 11_000))), 413, "too_large"),
        (bytes(32 * 2**20 + 1), 413, "too_large"),
    ]:
        assert refusal(post("/reenact", yaw=5, **{field: data})) == (status, code, field)


def test_analyze_lists_nothing_where_there_is_no_face(post, saved):
    assert post("/analyze", saved(Image.new("RGB", (300, 200)))).json() == {"faces": []}


def test_a_turn_beyond_the_model_names_the_limit(post, refusal):
    turned = post("/reenact", yaw=-25).content
    response = post("/reenact", turned, yaw=90)
    assert refusal(response) == (422, "pose_out_of_range", "yaw")
    assert "up to" in response.json()["detail"]


def test_frames_times_pixels_are_limited(post, refusal, saved):
    photo = saved(Image.new("RGB", (1200, 1000)))
    response = post("/interpolate", photo, yaw=5, k=120, output="photo")
    assert refusal(response) == (413, "too_large", "k")


def test_a_declared_length_is_refused_before_the_body_is_sent(client, begin_upload, refusal):
    upload = begin_upload(client, "/reenact", headers={"content-length": str(10**10)})
    assert refusal(upload.answer())[:2] == (413, "too_large")


def test_a_chunked_upload_works_and_is_limited(client, refusal, astronaut_jpeg):
    def chunked(*pieces):
        head = b'--b\r\nContent-Disposition: form-data; name="source"; filename="a"\r\n\r\n'
        body = iter([head, *pieces, b"\r\n--b--\r\n"])
        return client.post("/analyze", content=body, headers=MULTIPART)

    assert len(chunked(astronaut_jpeg[:999], astronaut_jpeg[999:]).json()["faces"]) == 1
    assert refusal(chunked(*[bytes(2**20)] * 40))[:2] == (413, "too_large")


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"content-type": "application/json"}, b"{}"),
        ({"content-type": "multipart/form-data"}, b"--b--"),
        (MULTIPART, b""),
        (MULTIPART, b"no boundary here"),
        (MULTIPART, b"--b\r\nContent-Type: text/plain\r\n\r\nnameless\r\n--b--\r\n"),
        (MULTIPART, b'--b\r\nContent-Disposition: form-data; name="source"\r\n\r\ncut sho'),
    ],
)
def test_a_malformed_body(client, refusal, headers, body):
    response = client.post("/reenact", content=body, headers=headers)
    assert refusal(response)[:2] == (400, "malformed_request")


PIECES = [b"--b", b"--", b"\r\n", b"\r\n\r\n", b"Content-Disposition: form-data", b"; name=", b'"']
PIECES += [b"source", b"yaw", b"; filename=", b"; name*=utf-8''%ff", b"\xff\0"]
PIECES += [b'--b\r\nContent-Disposition: form-data; name="', b'"\r\n\r\n', b"\r\n--b--"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=8), max_size=16))
def test_no_body_is_the_servers_fault(client, refusal, pieces):
    response = client.post("/reenact", content=b"".join(pieces), headers=MULTIPART)
    assert refusal(response)[0] in (400, 415, 422)


def test_unknown_paths_and_methods(client, refusal):
    assert refusal(client.get("/nowhere"))[:2] == (404, "not_found")
    assert refusal(client.get("/reenact"))[:2] == (405, "method_not_allowed")
    assert client.get("/reenact").headers["allow"] == "POST"
