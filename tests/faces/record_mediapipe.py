"""Record MediaPipe's own attention mesh, whose custom operations LiteRT cannot run.

Run it in an environment that holds `mediapipe==0.10.21`; it rewrites `mediapipe_mesh.npz`.
"""

from pathlib import Path

import numpy as np
from google.protobuf import text_format
from mediapipe.framework import calculator_pb2
from mediapipe.framework.formats import rect_pb2
from mediapipe.python.solution_base import SolutionBase
from mediapipe.python.solutions import face_mesh  # noqa: F401 (registers the calculators' options)
from PIL import Image

HERE = Path(__file__).parent
GRAPH = """
input_stream: "image" input_stream: "roi" output_stream: "points" input_side_packet: "attention"
node {
  calculator: "FaceLandmarkCpu"
  input_stream: "IMAGE:image" input_stream: "ROI:roi" output_stream: "LANDMARKS:points"
  input_side_packet: "WITH_ATTENTION:attention"
}
"""

solution = SolutionBase(
    graph_config=text_format.Parse(GRAPH, calculator_pb2.CalculatorGraphConfig()),
    side_inputs={"attention": True},
)
whole = rect_pb2.NormalizedRect(x_center=0.5, y_center=0.5, width=1, height=1)
pixels, points = [], []
for name, box, roll in [
    ("astronaut", (130, 30, 322, 222), 15),
    ("grace_hopper", (110, 80, 420, 390), 0),
]:
    photo = Image.open(HERE.parents[1] / "examples" / f"{name}.jpg")
    pixels.append(np.array(photo.crop(box).resize((192, 192)).rotate(roll)))
    found = solution.process({"image": pixels[-1], "roi": whole}).points
    points.append([(point.x, point.y, point.z) for point in found.landmark])
np.savez_compressed(HERE / "mediapipe_mesh.npz", pixels=pixels, points=np.float32(points) * 192)
