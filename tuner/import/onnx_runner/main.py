"""tilesmith-onnx REQUEST ANSWER: runs a model for tuner/import/onnx.cpp, and writes JSON to the file ANSWER."""

import json
import sys
from pathlib import Path

from layers import import_layers
from model import BadModelError, Model
from race import race

request = json.loads(sys.argv[1])
answer: dict[str, object]
try:
    model = Model(request["model"])
    samples = model.samples(request["dimensions"], request["inputs"])
    if "race" in request:
        answer = {"races": race(model, samples, request["library"], **request["race"])}
    else:
        answer = import_layers(model, samples, request["library"])
    answer["symbols"] = model.symbols
except BadModelError as error:
    answer = {"error": str(error)}
except Exception as error:  # noqa: BLE001 (ONNX Runtime's errors have no narrower base in common.)
    answer = {"error": f"ONNX Runtime cannot run it on these inputs: {' '.join(str(error).split())}"}
Path(sys.argv[2]).write_text(json.dumps(answer))
