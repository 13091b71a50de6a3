"""Time models in ONNX Runtime, with its own optimizer on: inference.py FEED MODEL...

Prints the median seconds of each model, as CPU time on one thread. The models take turns, so that
a busy machine slows them alike. FEED is `decoder`, or the height and width of an image: `48x320`.
"""

from __future__ import annotations

import statistics
import sys
import time

import numpy as np
import onnxruntime as ort

import decoder

RUNS = 41


def start(path: str) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return ort.InferenceSession(path, options, ["CPUExecutionProvider"])


def main(kind: str, paths: list[str]) -> None:
    sessions = [start(path) for path in paths]
    if kind == "decoder":
        feed = decoder.feed(decoder.Sizes(), batch=1, past=1024, length=1)
    else:
        shape = (1, 3, *map(int, kind.split("x")))
        image = np.random.default_rng(0).standard_normal(shape, np.float32)
        feed = {sessions[0].get_inputs()[0].name: image}
    times: list[list[float]] = [[] for _ in sessions]
    for _ in range(RUNS):
        for session, found in zip(sessions, times, strict=True):
            began = time.process_time()
            session.run(None, feed)
            found.append(time.process_time() - began)
    print(*(f"{statistics.median(found):.6f}" for found in times))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
