"""ncnn in f32, with each of its convolution algorithms."""

import tempfile

import ncnn
import numpy as np

from job import Job, Way

WINOGRADS = ["winograd23", "winograd43", "winograd63"]

# With a net's own pools, each extraction would copy its result out of them.
BLOB_POOL = ncnn.UnlockedPoolAllocator()
WORKSPACE_POOL = ncnn.PoolAllocator()


def description(job: Job) -> str:
    filters, _, rows, columns = job.weights.shape
    top, left, bottom, right = job.pad
    numbers = {
        0: filters,
        1: columns,
        11: rows,
        2: job.dilation[1],
        12: job.dilation[0],
        3: job.stride[1],
        13: job.stride[0],
        4: left,
        14: top,
        15: right,
        16: bottom,
        5: 1,  # It has a bias.
        6: job.weights.size,
        7: job.groups,
    }
    kind = "Convolution" if job.groups == 1 else "ConvolutionDepthWise"
    settings = " ".join(f"{key}={value}" for key, value in numbers.items())
    # ncnn sizes its blocks from these hints.
    image, out = (f"-23330=4,3,{w},{h},{c}" for _, c, h, w in (job.image.shape, job.out.shape))
    return f"7767517\n2 2\nInput x 0 1 x {image}\n{kind} out 1 1 x out {out} {settings}\n"


def load(job: Job, algorithm: str) -> ncnn.Net:
    net = ncnn.Net()
    net.opt.num_threads = job.threads
    net.opt.blob_allocator = BLOB_POOL
    net.opt.workspace_allocator = WORKSPACE_POOL
    for option in dir(net.opt):
        if option.startswith(("use_fp16", "use_bf16", "use_vulkan")):
            setattr(net.opt, option, False)
    for name in WINOGRADS:
        setattr(net.opt, f"use_{name}_convolution", name == algorithm)
    net.opt.use_winograd_convolution = algorithm in WINOGRADS
    net.opt.use_sgemm_convolution = algorithm != "direct"
    with tempfile.NamedTemporaryFile() as model:
        model.write(bytes(4) + job.weights.tobytes() + job.bias.tobytes())  # A zero tag means f32.
        model.flush()
        if net.load_param_mem(description(job)) != 0 or net.load_model(model.name) != 0:
            raise RuntimeError("ncnn cannot load the layer")
    return net


def way(job: Job, algorithm: str) -> Way | None:
    net = load(job, algorithm)
    planar = np.ascontiguousarray(job.image)  # A Mat does not keep its array alive.
    images = [ncnn.Mat(image).clone() for image in planar]
    if job.keeps_own_layout:
        width = next(n for n in (16, 8, 4, 1) if n <= job.lanes and job.image.shape[1] % n == 0)
        images = [ncnn.convert_packing(image, width) for image in images]
    results = [ncnn.Mat() for _ in images]
    stays_packed = int(job.keeps_own_layout)

    def run() -> None:
        for image, result in zip(images, results):
            result.release()
            extractor = net.create_extractor()
            extractor.input(0, image)
            extractor.extract(1, result, stays_packed)

    def collect() -> None:
        for item, result in enumerate(results):
            job.out[item] = ncnn.convert_packing(result, 1).numpy()

    run()  # Some dilated layers give no result.
    return None if results[0].empty() else Way(run, collect)


def ways(job: Job) -> list[Way]:
    has_winograd = job.weights.shape[2:] == (3, 3) and job.stride == (1, 1) and job.groups == 1
    found = (way(job, name) for name in ["sgemm", "direct", *(WINOGRADS if has_winograd else [])])
    return [each for each in found if each is not None]
