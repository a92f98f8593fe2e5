"""Clips as cameras and editors save them, and as they arrive damaged."""

import io
import socket
import struct
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from faceturn.errors import CorruptImage, InvalidParameter, RequestError, TooLarge, UnsupportedImage
from faceturn.imaging.animation import write_frames
from faceturn.imaging.clip import ClipLimits, TimedFrame
from faceturn.imaging.containers import open_clip
from faceturn.imaging.demux import Timeline

KINDS = [
    ("mp4", "libx264", "aac"),
    ("mov", "libx265", "pcm_s16le"),
    ("webm", "libvpx-vp9", "libopus"),
    ("matroska", "libx264", "aac"),
    ("mpeg", "mpeg2video", "mp2"),
    ("mpegts", "libx264", "aac"),
    ("avi", "mpeg4", "pcm_s16le"),
    ("avi", "libx264", "pcm_s16le"),
]
UNEVEN = [0, 0.033, 0.05, 0.25, 0.283, 0.4]


def frames(count=12):
    """Each greyer than the last, with a white corner at the top left, and some texture."""
    made = np.random.default_rng(0).integers(0, 9, (count, 48, 64, 1), np.uint8).repeat(3, 3)
    made += (np.arange(count, dtype=np.uint8) * 12)[:, None, None, None]
    made[:, :16, :16] = 255
    return list(made)


def read(content, **limits):
    return list(open_clip(content, ClipLimits(**limits)).frames())


def rewritten(content, format="mp4"):
    clip, file = open_clip(content, ClipLimits()), io.BytesIO()
    write_frames(file, clip.frames(), clip.count, format, frames(), sound=clip.sound)
    return file.getvalue()


def beep_after_first_frame(content):
    with av.open(io.BytesIO(content)) as video:
        first = next(video.decode(video=0)).time
    with av.open(io.BytesIO(content)) as video:
        for frame in video.decode(audio=0):
            samples = frame.to_ndarray()[0]
            loud = np.abs(samples) > (8000 if samples.dtype.kind == "i" else 0.25)
            if loud.any():
                return frame.time + loud.argmax() / frame.rate - first


@pytest.mark.parametrize(("container", "codec", "sound"), KINDS)
def test_every_frame_keeps_its_time_and_the_sound_its_place(filmed, container, codec, sound):
    original = filmed(frames(), container, codec, sound=sound)
    copy = rewritten(original)
    for content in (original, copy):
        found = read(content)
        assert [each.start for each in found] == pytest.approx(np.arange(12) / 25, abs=0.002)
        assert [round(each.pixels[30:].mean()) // 12 for each in found] == list(range(12))
    assert beep_after_first_frame(copy) == pytest.approx(0.2, abs=0.025)
    assert copy.index(b"moov") < copy.index(b"mdat")


@pytest.mark.parametrize("format", ["mp4", "gif", "webp"])
def test_an_uneven_rate_is_kept(filmed, format):
    copy = rewritten(filmed(frames(6), times=UNEVEN), format)
    assert [each.start for each in read(copy)] == pytest.approx(UNEVEN, abs=0.005)


def test_a_gif_that_would_play_slowly_loses_frames_and_not_time():
    timed = [TimedFrame(pixels, index / 100, 0.01) for index, pixels in enumerate(frames())]
    write_frames(file := io.BytesIO(), timed, 12, "gif", frames())
    assert [each.length for each in read(file.getvalue())] == [0.02] * 6


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", [0, 1, 2, 3])
def test_a_phones_rotation_tag_stands_the_frames_up(filmed, quarters, mirrored):
    upright = frames(2)
    stored = [np.rot90(each[:, ::-1] if mirrored else each, -quarters) for each in upright]
    shown = read(filmed(stored, rotation=(90 * quarters, mirrored)))[0].pixels
    assert shown.shape == (48, 64, 3)
    assert shown[:14, :14].min() > 200


def test_deep_colour_and_oblong_pixels_are_read_as_shown(filmed):
    clip = filmed(
        frames(2), "mov", "libx265", pix_fmt="yuv420p10le", sample_aspect_ratio=Fraction(3, 2)
    )
    assert read(clip)[0].pixels.shape == (48, 96, 3)


def test_large_frames_are_scaled_down(filmed):
    assert next(open_clip(filmed(frames(2)), ClipLimits(), 32).frames()).pixels.shape == (24, 32, 3)


def test_joined_recordings_play_one_after_the_other(filmed):
    joined = filmed(frames(20), "mpeg", "mpeg1video", sound="mp2") * 2
    assert [each.start for each in read(rewritten(joined))] == pytest.approx(np.arange(40) / 25)


def test_a_title_that_is_not_utf8_and_a_phones_trailer_do_no_harm(filmed):
    titled = filmed(frames(), "avi", "mpeg4", tags={"title": "Ren?e"}).replace(b"n?e", b"n\xe9e")
    assert len(read(titled)) == len(read(filmed(frames()) + b"SEFH and more of its own")) == 12


@pytest.mark.parametrize("format", ["GIF", "WEBP"])
def test_an_animated_picture_has_the_times_that_a_browser_gives_it(saved, format):
    first, *rest = map(Image.fromarray, frames(4))
    clip = saved(first, format, save_all=True, append_images=rest, duration=[40, 0, 200, 40])
    assert [each.start for each in read(clip)] == pytest.approx([0, 0.04, 0.14, 0.34])
    assert open_clip(clip, ClipLimits(seconds=0.38)).count == 4
    with pytest.raises(TooLarge):
        open_clip(clip, ClipLimits(seconds=0.37))
    with pytest.raises(CorruptImage):
        read(clip[:-50])


@pytest.mark.parametrize("limit", [{"seconds": 0.3}, {"frames": 11}, {"pixels": 48 * 64 - 1}])
def test_a_limit_is_found_on_opening(filmed, limit):
    with pytest.raises(TooLarge):
        open_clip(filmed(frames()), ClipLimits(**limit))
    assert len(read(filmed(frames()), seconds=0.48, frames=12, pixels=48 * 64)) == 12


def test_uncompressed_sound_is_not_counted_as_frames(filmed):
    assert len(read(filmed(frames(), "mov", sound="pcm_s16le"), frames=12)) == 12


def test_frames_far_beyond_the_limit_are_named_as_the_cause(filmed):
    for container in ("mp4", "mpegts", "matroska"):
        with pytest.raises(TooLarge, match="640 x 480"):
            read(filmed([np.zeros((480, 640, 3), np.uint8)] * 9, container), pixels=1000)


@pytest.mark.parametrize("share", [0.1, 0.6, 0.97])
@pytest.mark.parametrize("container", ["mp4", "matroska", "avi"])
def test_a_file_that_is_cut_short_is_refused(filmed, container, share):
    whole = filmed(frames(), container, "mpeg4")
    with pytest.raises(CorruptImage):
        read(whole[: round(share * len(whole))])


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg4"])
def test_damage_in_the_middle_is_refused(filmed, codec):
    content = bytearray(filmed(frames(), "mp4", codec))
    content[len(content) // 2 : len(content) // 2 + 2000] = bytes(2000)
    with pytest.raises(CorruptImage):
        read(bytes(content))


@settings(max_examples=60)
@given(st.sampled_from(KINDS), st.integers(0, 2**32))
def test_any_damage_gives_frames_or_a_refusal(filmed, kind, seed):
    content = np.frombuffer(filmed(frames(4), *kind[:2], sound=kind[2]), np.uint8).copy()
    random = np.random.default_rng(seed)
    content[random.integers(0, len(content), 12)] = random.integers(0, 256, 12)
    try:
        clip = open_clip(content.tobytes(), ClipLimits(10**5, 10, 100))
        write_frames(file := io.BytesIO(), clip.frames(), clip.count, "mp4", [], sound=clip.sound)
    except RequestError as error:
        assert error.status in (413, 415, 422)
    else:
        assert read(file.getvalue())


def test_a_small_file_that_declares_millions_of_frames_is_refused_unopened(filmed, monkeypatch):
    content = bytearray(filmed(frames(3)))
    struct.pack_into(">II", content, content.index(b"stsz") + 8, 1, 30_000_000)
    monkeypatch.setattr(av, "open", None)
    with pytest.raises(CorruptImage, match="index"):
        read(bytes(content))
    with pytest.raises(TooLarge, match="index"):
        read(bytes(content) + bytes(30_000_000), frames=7500)


def test_a_playlist_opens_nothing(filmed, tmp_path):
    (tmp_path / "real.ts").write_bytes(filmed(frames(), "mpegts"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        for place in tmp_path / "real.ts", f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts":
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{place}\n#EXT-X-ENDLIST\n"
            for text in hls, f"ffconcat version 1.0\nfile '{place}'\n":
                for start in b"", b"\0\0\0\x08free", b"RIFF\0\0\0\0AVI ", b"\0\0\x01\xba":
                    (tmp_path / "list.m3u8").write_bytes(start + text.encode())
                    with pytest.raises((UnsupportedImage, CorruptImage)):
                        read(tmp_path / "list.m3u8")
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_what_is_no_clip_is_named(filmed, astronaut_jpeg, saved):
    heic = saved(Image.fromarray(frames(1)[0]), "HEIF")
    for content in (astronaut_jpeg, heic, filmed(frames(), "flv", "flv"), b""):
        with pytest.raises(UnsupportedImage, match="MP4, MOV"):
            read(content)


def test_without_pyav_the_extra_is_named(filmed, monkeypatch):
    clip = filmed(frames(2))
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InvalidParameter, match="`mp4` extra"):
        read(clip)


@given(st.lists(st.none() | st.floats(-100, 100), min_size=1), st.floats(0, 1))
def test_mended_times_always_rise(stamps, length):
    timeline = Timeline()
    assert (np.diff([timeline.place(stamp, length) for stamp in stamps]) > 0).all()
