"""The benchmarks. Each yields its comparisons as it makes them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from corners import CORNERS
from measure import Command, Comparison, Failed, Unavailable, Usage, geometric_mean, run_once
from setting import HERE, Setting, Synthetic

Row = Iterator[Comparison]
# A peer, with its targets for each model and for the geometric mean.
Peer = tuple[str, float | None, float | None]
HEAP_LIMIT = 256 << 20
PACKS = ("decompose", "cleanup", "fuse", "ort", "fp16", "quantize")
# With the open sizes of their inputs.
OTHER_TRAINED = {
    "ch_ppocr_mobile_v2.0_cls_infer": "48x192",
    "face_detection_back_256x256_barracuda": "256",
    "face_detection_front_128x128_barracuda": "128",
    "silero_vad_legacy": "512",
    "silero_vad_v5": "512",
}


def against_peers(setting: Setting, pack: str, peers: list[Peer]) -> Row:
    models = setting.model_files()
    times = {model: setting.time(setting.apply(model, "-r", pack)) for model in models}
    for peer, each_target, mean_target in peers:
        if peer not in setting.peers:
            continue
        found = []
        for model, time in times.items():
            baseline = setting.peer_time(peer, model)
            found.append(Comparison(model.stem, time, peer, baseline, "faster", each_target))
            yield found[-1]
        yield geometric_mean(found, mean_target)


def cleanup(setting: Setting) -> Row:
    peers: list[Peer] = [("ort", 4, 12), ("onnxslim", None, None), ("onnxscript", None, None)]
    return against_peers(setting, "std.cleanup", peers)


def fusion(setting: Setting) -> Row:
    peers: list[Peer] = [("ort-extended", None, 5), ("onnxscript-ort", None, 100)]
    return against_peers(setting, "std.ort", peers)


def inference(setting: Setting) -> Row:
    def against_original(
        case: str, model: Path, feed: str, target: float, *more: str
    ) -> Comparison:
        run_once(setting.apply(model, "-r", "std.ort", "--target", "ort-cpu", *more))
        timed = run_once(setting.script("inference.py", feed, model, setting.results / "out.onnx"))
        before, after = (float(seconds) * 1e3 for seconds in timed.output.split()[-2:])
        return Comparison(case, after, "the original", before, "faster", target)

    decoder = setting.work / "decoder.onnx"
    run_once(setting.script("decoder.py", decoder))
    yield against_original("decoder", decoder, "decoder", 2)
    four_bits = ("-r", "std.quantize", "-D", "bits=4")
    yield against_original("decoder, 4 bits", decoder, "decoder", 3, *four_bits)
    for name, image in (("det", "320x320"), ("rec", "48x320")):
        model = setting.trained_file(f"ch_PP-OCRv4_{name}_infer.onnx")
        yield against_original(f"PaddleOCR {name}, {image}", model, image, 1.3)
    others = [(setting.trained_file(f"{name}.onnx"), feed) for name, feed in OTHER_TRAINED.items()]
    for model, feed in others + [(model, "64") for model in setting.model_files()]:
        yield against_original(model.stem, model, feed, 1)


def startup(setting: Setting) -> Row:
    model, source, empty = (setting.work / name for name in ("one.onnx", "empty.cpp", "empty"))
    run_once(setting.script("weighty_model.py", model, "0"))
    source.write_text("int main() {}\n")
    run_once(["c++", "-O2", source, "-o", empty])
    time = setting.time(setting.apply(model))
    yield Comparison("one node", time, "empty program", setting.time([empty]), "extra", 1)


def apply_synthetic(setting: Setting, work: Synthetic) -> Command:
    """The command, once it is seen to leave the right number of nodes."""
    command = setting.apply(work.folder / "graph.onnx", "-r", work.folder / "pack.rule")
    total = re.search(r"^total +\d+ +(\d+)$", run_once([*command, "--stats"]).output, re.MULTILINE)
    if not total or int(total[1]) != work.nodes_left:
        raise Failed(f"graft did not leave {work.nodes_left} nodes of {work.folder}")
    return command


def synthetic(setting: Setting) -> Row:
    for rules, target in ((10, 2), (1000, 6)):
        work, case = setting.synthetic(setting.nodes, rules), f"{rules} rules"
        usage = setting.usage(apply_synthetic(setting, work), slow=True)
        time = setting.pdl_time(work)
        yield Comparison(case, usage.milliseconds, "PDL's pass", time, "faster", target)
        memory = run_once(setting.pdl(work)).megabytes
        yield Comparison(case, usage.megabytes, "mlir-opt", memory, "ratio", 0.5, "MB")


def mlir(setting: Setting) -> Row:
    program = setting.build / "examples/graft-mlir"
    if not program.exists():
        raise Unavailable(f"{program} is missing: configure with -Dmlir=enabled, and build all")
    output = setting.results / "out.mlir"
    for rules, target in ((10, None), (1000, 2)):
        work = setting.synthetic(setting.nodes, rules)
        files = [work.folder / name for name in ("operators.rule", "pack.rule", "both.mlir")]
        time = setting.own_time([program, *files, output], r"rewrites in ([\d.]+) s")
        with output.open() as lines:
            if sum(' = "g.' in line for line in lines) != work.nodes_left:
                raise Failed(f"{program} did not leave {work.nodes_left} operations")
        baseline = setting.pdl_time(work)
        yield Comparison(f"{rules} rules", time, "PDL's pass", baseline, "faster", target)


def compiling(setting: Setting) -> Row:
    work = setting.synthetic(3, 1000)
    time = setting.time(apply_synthetic(setting, work))
    yield Comparison("1000 rules", time, "PDL's pass", setting.pdl_time(work), "faster", 20)


def scaling(setting: Setting) -> Row:
    def time(nodes: int, rules: int) -> float:
        return setting.time(apply_synthetic(setting, setting.synthetic(nodes, rules)), slow=True)

    large, fewer = time(setting.nodes, 1000), setting.nodes // 10
    yield Comparison("10x the nodes", large, f"{fewer} nodes", time(fewer, 1000), "ratio", 13)
    yield Comparison("100x the rules", large, "10 rules", time(setting.nodes, 10), "ratio", 1.25)


def against_cp(
    setting: Setting, case: str, command: Command, files: list[Path], target: float | None
) -> Comparison:
    copy = setting.time(["cp", *files, setting.results], slow=True)
    return Comparison(case, setting.time(command, slow=True), "cp", copy, "ratio", target)


def with_small_heap(command: Command) -> Command:
    return ["prlimit", f"--data={HEAP_LIMIT}", *command]


def weights(setting: Setting) -> Row:
    for model in setting.full_files("bert-base"):
        command = with_small_heap(setting.apply(model, "-r", HERE.parent / "examples/gelu.rule"))
        yield against_cp(setting, f"{model.stem}, GELU", command, [model], 1.5)
        # This transposes weights where the exporter has not.
        command = with_small_heap(setting.apply(model))
        yield against_cp(setting, f"{model.stem}, cleanup", command, [model], None)


def external(setting: Setting) -> Row:
    model = setting.work / "external.onnx"
    files = [model, model.with_suffix(".data")]
    try:
        run_once(setting.script("weighty_model.py", model, str(setting.external_megabytes)))
        for pack in PACKS:
            command = with_small_heap(setting.apply(model, "-r", f"std.{pack}"))
            case = f"{files[1].stat().st_size / 1e9:.1f} GB, std.{pack}"
            yield against_cp(setting, case, command, files, 3)
    finally:
        for file in [*files, *setting.results.iterdir()]:
            file.unlink(missing_ok=True)


def batch_norm(setting: Setting) -> Row:
    for model in setting.full_files("resnet50-full"):
        yield against_cp(setting, model.stem, setting.apply(model), [model], 3)


def against_plain(setting: Setting, time: Callable[[Path], float], target: float) -> Row:
    found = []
    for model in setting.model_files():
        plain = setting.time(setting.apply(model))
        found.append(Comparison(model.stem, time(model), "graft apply", plain, "ratio"))
        yield found[-1]
    yield geometric_mean(found, target)


def provenance(setting: Setting) -> Row:
    def time(model: Path) -> float:
        return setting.time(setting.apply(model, "--provenance", setting.results / "why.json"))

    return against_plain(setting, time, 1.5)


def python(setting: Setting) -> Row:
    package = setting.build / "src/python"
    # The module's name says which Python it was built for.
    built = re.search(r"cpython-3(\d+)", " ".join(map(str, package.glob("graft/_native*.so"))))
    if not built:
        raise Unavailable("the package is not built: configure with -Dpython=true, and build all")
    script: Command = [
        "env",
        f"PYTHONPATH={package}",
        f"python3.{built[1]}",
        HERE / "python_call.py",
    ]

    def time(model: Path) -> float:
        command = [*script, model, setting.results / "out.onnx"]
        return setting.own_time(command, r"^(\d+\.\d+)$")

    return against_plain(setting, time, 1.1)


def corners(setting: Setting) -> Row:
    def usage(corner: str, scale: int) -> Usage:
        folder = setting.work / f"{corner}-{scale}"
        made = run_once(setting.script("corners.py", corner, str(scale), folder))
        command: Command = [setting.build / "graft", *made.output.splitlines()]
        command = ["sh", "-c", 'exec "$@" <"$0"', folder / "input", *command]
        # A child of this process would count this process's peak as its own.
        kibibytes = run_once(["time", "--format=%M", *command]).output.split()[-1]
        return Usage(setting.time(command, slow=True), int(kibibytes) * 1024 / 1e6, "")

    # Linear work gives 10, and somewhat more once it outgrows the caches; quadratic gives 100.
    for corner in CORNERS:
        case, large, small = f"{corner}, 10x", usage(corner, 10), usage(corner, 1)
        yield Comparison(case, large.milliseconds, "1x", small.milliseconds, "ratio", 13)
        yield Comparison(case, large.megabytes, "1x", small.megabytes, "ratio", 10, "MB")


ROWS: dict[str, Callable[[Setting], Row]] = {
    "cleanup": cleanup,
    "fusion": fusion,
    "inference": inference,
    "startup": startup,
    "synthetic": synthetic,
    "mlir": mlir,
    "compile": compiling,
    "scaling": scaling,
    "weights": weights,
    "external": external,
    "batchnorm": batch_norm,
    "provenance": provenance,
    "python": python,
    "corners": corners,
}
