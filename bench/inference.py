"""Time models in ONNX Runtime, with its own optimizer on: inference.py FEED MODEL...

Prints the median seconds of each model, as CPU time on one thread. The models take turns, so that
a busy machine slows them alike. FEED is `decoder`, or the open sizes of the first input after
its batch: `48x320`, or `64` for all of them.
"""

from __future__ import annotations

import itertools
import statistics
import sys
import time

import numpy as np
import onnxruntime as ort

import decoder

RUNS = 41
SAMPLE_RATE = 16000  # what a speech model takes as a scalar


def start(path: str) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return ort.InferenceSession(path, options, ["CPUExecutionProvider"])


def feed_for(session: ort.InferenceSession, open_sizes: list[int]) -> dict[str, np.ndarray]:
    """Another input's open size is 1, unless it has the name of one of the first input's."""
    inputs, given = session.get_inputs(), itertools.cycle(open_sizes)
    named: dict[str, int] = {}
    feed: dict[str, np.ndarray] = {}
    for each in inputs:
        shape = []
        for axis, size in enumerate(each.shape):
            if not isinstance(size, int):
                number = next(given) if each is inputs[0] and axis > 0 else 1
                size = number if size in (None, "?") else named.setdefault(size, number)
            shape.append(size)
        if each.type == "tensor(int64)":
            feed[each.name] = np.full(shape, 1 if shape else SAMPLE_RATE, np.int64)
        else:
            feed[each.name] = np.random.default_rng(0).standard_normal(shape, np.float32)
    return feed


def main(kind: str, paths: list[str]) -> None:
    sessions = [start(path) for path in paths]
    if kind == "decoder":
        feed = decoder.feed(decoder.Sizes(), batch=1, past=1024, length=1)
    else:
        feed = feed_for(sessions[0], list(map(int, kind.split("x"))))
    times: list[list[float]] = [[] for _ in sessions]
    for _ in range(RUNS):
        for session, found in zip(sessions, times, strict=True):
            began = time.process_time()
            session.run(None, feed)
            found.append(time.process_time() - began)
    print(*(f"{statistics.median(found):.6f}" for found in times))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
