"""Training's commands. Each imports its work only when it is run."""

import os

# NumPy reads this as it loads. A set of spinning threads in each data worker triples its time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
