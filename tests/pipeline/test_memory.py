"""What requests claim of the default memory budget, and what they then use."""

import io
import tracemalloc

import pytest
from PIL import Image

from faceturn.errors import TooLarge
from faceturn.options import InterpolateOptions, ReenactOptions
from faceturn.scheduling.budget import Budgets, FairSemaphore
from faceturn.scheduling.job import Job, working_for
from faceturn.settings import MB, ServerSettings


@pytest.fixture
def budgets():
    return Budgets(FairSemaphore(ServerSettings().work_memory_mb * MB), FairSemaphore(4))


@pytest.fixture(scope="module")
def portrait(astronaut_jpeg, saved):
    def enlarged(size):
        picture = Image.open(io.BytesIO(astronaut_jpeg))
        return saved(picture.resize(size, Image.Resampling.BILINEAR, (0, 0, 512, 384)), "JPEG")

    return enlarged


@pytest.mark.parametrize("format", ["gif", "webp", "mp4", "zip"])
def test_a_morph_of_a_whole_12_megapixel_photo_is_accepted(engine, budgets, portrait, format):
    options = InterpolateOptions(yaw=10, output="photo", format=format)
    with working_for(Job(budgets)):
        assert len(engine.draw(options, portrait((4032, 3024))).frames) == 10


def test_a_long_morph_leaves_room_for_a_whole_photo(engine, budgets, portrait, astronaut_jpeg):
    with working_for(Job(budgets)):
        engine.draw(InterpolateOptions(yaw=10, k=61, size=1024), astronaut_jpeg)
        with working_for(short := Job(budgets)):
            short.check = lambda: budgets.memory.waiting and pytest.fail("it had to wait")
            options = ReenactOptions(yaw=10, output="photo")
            assert engine.draw(options, portrait((4000, 3000))).pixels.shape == (3000, 4000, 3)


def test_a_morphs_frames_are_not_kept(engine, astronaut_jpeg, saved):
    def peak_beside_file(k):
        tracemalloc.start()
        options = InterpolateOptions(yaw=2, k=k, output="photo", format="webp")
        file = engine.draw(options, photo).encode()
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak - len(file)

    canvas = Image.new("RGB", (1400, 1000))
    canvas.paste(Image.open(io.BytesIO(astronaut_jpeg)))
    photo, frame = saved(canvas, "JPEG"), 3 * 1400 * 1000
    assert peak_beside_file(16) < peak_beside_file(4) + 3 * frame


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_whole_photo_that_would_not_fit_is_refused_undecoded(engine, budgets, saved):
    photo = saved(Image.new("L", (11_500, 8_600)), "JPEG")
    with working_for(Job(budgets)), pytest.raises(TooLarge, match="work_memory_mb"):
        engine.draw(ReenactOptions(yaw=10, output="photo"), photo)


def test_a_large_clips_file_counts_as_its_jobs_memory(engine, budgets, astronaut_jpeg, saved):
    frame = Image.open(io.BytesIO(astronaut_jpeg)).reduce(2)
    clip, claims = saved(frame, "GIF", save_all=True, append_images=[frame.rotate(2)]), []
    for padding in (0, 200 * MB):
        with working_for(Job(budgets)) as job:
            engine.animate(astronaut_jpeg, clip + bytes(padding), format="zip")
            claims.append(job.bytes)
    assert claims[1] > claims[0] + 130 * MB
