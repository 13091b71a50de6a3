"""Tensors as JSON, for the processes that run other runtimes."""

import base64
from typing import Any

import numpy as np


def encode(array: np.ndarray) -> dict[str, Any]:
    data = base64.b64encode(array.tobytes()).decode()
    return {"type": array.dtype.name, "shape": array.shape, "bytes": data}


def decode(tensor: dict[str, Any]) -> np.ndarray:
    return np.frombuffer(base64.b64decode(tensor["bytes"]), tensor["type"]).reshape(tensor["shape"])
