"""The table, printed a row at a time as scenes finish, and the same results as JSON."""

from statistics import geometric_mean, median

from benchmarks.measure import against_fastest
from benchmarks.peers import Lacks
from softrhi.bench.scenes import SCENES


def _line(label, cells, ratio, note=""):
    print(
        f"{label:<24}{''.join(f'{cell:>13}' for cell in cells)}{ratio:>9}  {note}".rstrip(),
        flush=True,
    )


def _cell(result):
    if result.unavailable:
        return type(result.unavailable).__name__.lower()
    milliseconds = 1000 * median(result.seconds)
    return f"{milliseconds:.{1 if milliseconds >= 10 else 3}f}"


def print_header(names):
    _line("ms a frame", names, "ratio", f"{'to':<13}{'differing':>10}{'worst':>10}")


def print_row(scene, results):
    cells = list(map(_cell, results.values()))
    if fastest := against_fastest(results):
        ratio, peer = fastest
        share, worst = results[peer].difference
        _line(scene, cells, f"{ratio:.2f}x", f"{peer:<13}{share:>10.3%}{255 * worst:>6.1f}/255")
    else:
        _line(scene, cells, "")


def group_ratios(measured):
    groups = {}
    for scene, results in measured.items():
        if fastest := against_fastest(results):
            groups.setdefault(SCENES[scene].group, []).append(fastest[0])
    return groups


def print_summary(measured, versions):
    print()
    for group, ratios in group_ratios(measured).items():
        total = sum(scene.group == group for scene in SCENES.values())
        print(
            f"{group}: geometric mean {geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x, "
            f"over {len(ratios)} of {total} scenes"
        )
    print()
    notes = {}
    for scene, results in measured.items():
        for name, result in results.items():
            if reason := result.unavailable:
                verb = "lacks" if isinstance(reason, Lacks) else f"{_cell(result)}:"
                notes.setdefault((name, f"{verb} {reason}".rstrip()), []).append(scene)
    for (name, note), scenes in sorted(notes.items()):
        print(f"{name} {note} [{scenes[0]}{f' and {len(scenes) - 1} more' * (len(scenes) > 1)}]")
    for name, version in versions.items():
        print(f"{name}: {version}")


def as_json(measured):
    def renderer(result):
        if result.unavailable:
            return {_cell(result): str(result.unavailable)}
        difference = result.difference and result.difference._asdict()
        return {"seconds": result.seconds, "difference": difference}

    def scene(name, results):
        ratio, peer = against_fastest(results) or (None, None)
        renderers = {name: renderer(result) for name, result in results.items()}
        return {"group": SCENES[name].group, "ratio": ratio, "fastest_peer": peer} | renderers

    return {
        "scenes": {name: scene(name, results) for name, results in measured.items()},
        "geometric_means": {
            group: geometric_mean(ratios) for group, ratios in group_ratios(measured).items()
        },
    }
