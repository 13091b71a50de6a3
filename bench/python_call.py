"""Print the seconds that graft's Python call takes: python_call.py INPUT OUTPUT"""

import importlib
import sys
import time

if __name__ == "__main__":
    graft = importlib.import_module("graft")
    began = time.perf_counter()
    graft.apply(sys.argv[1], output=sys.argv[2])
    print(f"{time.perf_counter() - began:.6f}")
