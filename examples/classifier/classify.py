"""Prints the five likeliest ImageNet classes of each picture."""

import argparse
import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageOps

import tilesmith.onnxruntime

# What the weights were trained with.
SIDE = 224
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
CROPPED_SHARE = 0.95


def normalized(file: Path) -> NDArray[np.float32]:
    with Image.open(file) as picture:
        upright = ImageOps.exif_transpose(picture).convert("RGB")
    square = ImageOps.fit(upright, (SIDE, SIDE), Image.Resampling.BICUBIC, bleed=(1 - CROPPED_SHARE) / 2)
    return np.asarray((np.asarray(square) / 255 - MEAN) / DEVIATION, np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the folder that `tilesmith tune -o` wrote")
    parser.add_argument("pictures", nargs="+", type=Path)
    arguments = parser.parse_args()

    session = tilesmith.onnxruntime.session("resnet18.onnx", arguments.library)
    # The weights come without the classes' names, which every ImageNet model shares.
    names = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_bytes())["id2label"]
    for file in arguments.pictures:
        [[scores]] = session.run(None, {"image": normalized(file).transpose(2, 0, 1)[None]})
        odds = np.exp(scores - scores.max())
        print(file)
        for index in np.argsort(-scores)[:5]:
            print(f"  {odds[index] / odds.sum():6.1%}  {names[str(index)]}")


if __name__ == "__main__":
    main()
