"""Runs models in OpenCV. runtimes.py describes the protocol."""

import base64
import json
import sys
from typing import Any

import cv2
import numpy as np

from .tensors import decode, encode


def run_feed(job: dict[str, Any], feed: dict[str, Any]) -> list[dict[str, Any]] | str:
    try:
        # A network keeps the shapes of its first inputs in some layers, so each feed gets its own.
        network = cv2.dnn.readNetFromONNX(np.frombuffer(base64.b64decode(job["model"]), np.uint8))
        for name, tensor in feed.items():
            network.setInput(decode(tensor), name)
        return [encode(output) for output in network.forward(job["outputs"])]
    except cv2.error as error:
        return str(error)


def main() -> None:
    cv2.setNumThreads(1)
    for line in sys.stdin:
        job = json.loads(line)
        print(json.dumps([run_feed(job, feed) for feed in job["feeds"]]), flush=True)


if __name__ == "__main__":
    main()
