"""tilesmith-onnx MODEL DIMENSIONS ANSWER: writes tuner/import/model.h's Model as JSON, or {"error": ...}."""

import dataclasses
import json
import sys
from pathlib import Path

from onnx.checker import ValidationError

from graph import BadModelError, Graph
from layers import import_layers

model_file, dimensions, answer_file = sys.argv[1:]
try:
    answer = dataclasses.asdict(import_layers(Graph(model_file, json.loads(dimensions))))
except BadModelError as error:
    answer = {"error": str(error)}
except (LookupError, RuntimeError, TypeError, ValueError, ValidationError) as error:
    answer = {"error": f"ONNX cannot make sense of it, so it may be damaged: {error!r}"}
Path(answer_file).write_text(json.dumps(answer))
