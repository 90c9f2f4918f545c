#!/usr/bin/env python3
"""Measures gap-loop against its speed targets, and prints a row for each. docs/speed.md has the method."""

import argparse
import functools
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from projects import CONFIG, Project, clock, paired

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0))
NIGHTS = 360
missed = []


def row(case, value, unit, bound=None, detail=""):
    """`bound` is the target, such as ("at most", 1.1)."""
    target = mark = ""
    if bound:
        side, limit = bound
        is_met = value <= limit if side == "at most" else value >= limit
        target, mark = f"{side} {limit}", "met" if is_met else "MISSED"
        missed.extend([] if is_met else [case])
    print(f"| {case} | {value:.2f}{unit} | {target} | {mark} | {detail} |", flush=True)


def ratio(case, bound, first, second, pairs):
    times = paired(first, second, pairs)
    ratios, sides = [one.wall / other.wall for one, other in times], list(zip(*times))
    one, other = (statistics.median(took.wall for took in side) for side in sides)
    busy, other_busy = (sum(took.cpu for took in side) for side in sides)
    detail = f"{one:.3f} s and {other:.3f} s; pairs from {min(ratios):.2f} to {max(ratios):.2f}"
    row(case, statistics.median(ratios), "×", bound, f"{detail}; CPU time {busy / other_busy:.2f}×")


def trivial(options):
    for title, inputs in (("", False), (", each with its own `inputs`", True)):
        project = Project.with_probes(["exit 0"] * 1000, inputs)
        xargs = f"ls .gap-loop/claims/cli/probes/*.sh | xargs -P {CORES} -n1 bash"
        ratio(
            f"`gate` on 1,000 trivial probes{title}, over `xargs`",
            None if inputs else ("at most", 1.1),
            lambda: project.timed("gate", "--no-cache"),
            lambda: clock(lambda: project.shell(xargs)),
            options.pairs,
        )


def workload(options, name):
    if not options.workloads:
        print(f"| The {name} workload | not measured | | | needs --workloads |")
        return None
    return Project.copy_of(options.workloads / name / "repo")


def pytest(options):
    if not (project := workload(options, "sqlparse")):
        return
    project.baseline()
    command = re.search(r"run: (.*)", project.read(CONFIG))[1]

    def bare():
        return clock(lambda: project.shell(f"GAP_LOOP_REPORT={project.outside}/report.xml; {command}", codes=[1]))

    def change():
        project.write("unseen.txt", str(time.time_ns()))
        return project.timed("gate", "--base", "main")

    target = ("at most", 1.1)
    ratio("`gate` on sqlparse, over pytest", target, lambda: project.timed("gate", "--no-cache"), bare, options.pairs)
    ratio("`gate --base` with the base known, over pytest", target, change, bare, options.pairs)


def runner(options):
    """As on GitHub's own runners, where each job has the cache and must install all else."""
    if not (project := workload(options, "sqlparse")):
        return
    command, setup = re.search(r"run: (.*)", project.read(CONFIG))[1], "python3 -m venv .venv"
    project.write(CONFIG, f"{project.read(CONFIG)}setup: {setup}\n").baseline()
    project.env |= {"GITHUB_ACTIONS": "true", "RUNNER_ENVIRONMENT": "github-hosted"}

    def job(work):
        project.shell('git clean -fdxq; rm -rf "$XDG_CACHE_HOME"')
        project.write("README.rst", str(time.time_ns()))
        return clock(work)

    project.shell('rm -rf "$XDG_CACHE_HOME"')
    project.run("gate")
    ratio(
        "`gate --base` on a new runner, over `setup` and pytest",
        None,
        lambda: job(lambda: project.run("gate", "--base", "main")),
        lambda: job(lambda: project.shell(f"{setup}; GAP_LOOP_REPORT={project.outside}/report.xml; {command}", [1])),
        min(options.pairs, 5),
    )


def eslint(options):
    if not shutil.which("npm"):
        return print("| ESLint and betterer | not measured | | | needs npm |")
    project = Project.with_eslint()

    def gate():
        project.write("src/view.js", f"{project.read('src/view.js')}// {time.time_ns()}\n")
        return project.timed("gate", "--base", "main")

    def installed(line, codes):
        return lambda: clock(lambda: project.shell(f"node_modules/.bin/{line}", codes))

    ratio("`gate --base` on Express, over ESLint", None, gate, installed("eslint src", [1]), options.pairs)
    # It fails while a file differs from its record, though it has done all its work.
    ratio(
        "The same: speed-up over `betterer ci`", ("at least", 2), installed("betterer ci", [0, 1]), gate, options.pairs
    )


def cache(options):
    project = Project.with_probes(["sleep 0.05"] * 1000, inputs=True)
    project.run("gate")

    def cached():
        project.write("src/7/file", str(time.time_ns()))
        return project.timed("gate").wall

    slow, quick = project.timed("gate", "--no-cache").wall, statistics.median(cached() for _ in range(options.pairs))
    case = "1,000 probes of 50 ms with `inputs`, one file changed: speed-up"
    row(case, slow / quick, "×", ("at least", 50), f"{slow:.3f} s and {quick:.3f} s")


def suite_runs(options):
    for name in ("sqlparse", "boltons"):
        if not (project := workload(options, name)):
            continue
        log = project.outside / "logs" / "runs"
        log.parent.mkdir()
        note = f"""; status=$?; grep -o '<testcase ' "$GAP_LOOP_REPORT" | wc -l >>{log}; exit $status"""
        config = re.sub(r"run: .*pytest.*", lambda found: found[0] + note, project.read(CONFIG))
        project.write(CONFIG, f"{config}limits: {{reruns: 0}}\nsandbox: {{write: [{log.parent}]}}\n").baseline()
        log.write_text("")
        output, peak = project.watched("cycle", "--format", "json", codes=[0, 3])
        report, sizes = json.loads(output), [int(size) for size in log.read_text().split()]
        full, staged = sum(size > 0.9 * sizes[0] for size in sizes), report["cycle"]["staged"]
        ends = 2 if report["stop"] == "STOP-DONE" else 1
        detail = f"{full} full runs, {ends} of them at the cycle's ends; {len(sizes) - full} short runs; {staged} fixes"
        row(f"Full test runs for each fix, {name}", (full - ends) / staged, "", ("at most", 1.2), detail)
        row(f"Peak memory of a cycle, {name}", peak, " MB", ("at most", 50))


def lanes(_):
    def cycle(count):
        more = f"agents:\n  main: {{command: 'sleep 5; touch done-$GAP_LOOP_CLAIM'}}\nlimits: {{lanes: {count}}}\n"
        project = Project.with_probes(['test -f "done-$GAP_LOOP_CLAIM"'] * 8, status="open", config=more)
        seconds = project.timed("cycle").wall
        assert project.shell("git show gap-loop/staging:.gap-loop/claims/cli/gaps.yaml").count("closed") == 8
        return seconds

    one, four = cycle(1), cycle(4)
    row("4 lanes on 8 gaps, agents of 5 s: speed-up", one / four, "×", ("at least", 3), f"{one:.1f} s and {four:.1f} s")


def shards(_):
    dice = random.Random(1)
    project = Project.with_probes([f"sleep {min(0.04 * dice.paretovariate(1), 1):.3f}" for _ in range(100)])
    project.run("gate", "--no-cache")
    times = [project.timed("gate", "--no-cache", "--shard", f"{number}/4").wall for number in (1, 2, 3, 4)]
    project.run("gate", "--no-cache", "--merge")
    detail = ", ".join(f"{seconds:.2f} s" for seconds in times)
    row("The slowest of 4 shards, over their mean", max(times) / statistics.mean(times), "×", ("at most", 1.2), detail)


def ledger(options):
    try:
        import yaml
    except ImportError:
        return print("| `validate` and `status` | not measured | | | needs PyYAML |")
    project = Project.with_claims(10_000)
    text = project.read(".gap-loop/claims/cli/gaps.yaml")
    for command in ("validate", "status"):
        ratio(
            f"`{command}` on 10,000 claims: speed-up over `safe_load`",
            ("at least", 20),
            lambda: clock(lambda: yaml.safe_load(text)),
            lambda: project.timed(command),
            min(options.pairs, 3),
        )


def growth(kind, options):
    def change(project):
        project.write("unseen.txt", str(time.time_ns()))
        return ["gate", "--base", "main", "--no-cache"]

    def nightly(project):
        project.regress()
        return ["cycle"]

    size, make, ready = {
        "claims": (500, Project.with_claims, change),
        "cases": (10_000, functools.partial(Project.with_report, "junit"), change),
        "findings": (10_000, functools.partial(Project.with_report, "sarif"), change),
        "files": (5_000, Project.with_files, change),
        "cycles": (NIGHTS // 10, Project.with_history, nightly),
    }[kind]
    small, large = make(size), make(10 * size)
    case, target, pairs = f"Ten times the {kind} ({10 * size:,})", ("at most", 12), min(options.pairs, 3)
    ratio(f"{case}: time", target, lambda: large.timed(*ready(large)), lambda: small.timed(*ready(small)), pairs)
    more, less = (project.watched(*ready(project))[1] for project in (large, small))
    row(f"{case}: memory", more / less, "×", target, f"{more:.0f} MB and {less:.0f} MB")
    if kind == "cases":
        row("Peak memory of `gate --base`, 100,000 cases", more, " MB", ("at most", 300))


def commands(_):
    """Has no target: it shows where to look next."""
    projects = {
        "10 claims": Project.with_claims(10),
        "50,000 files": Project.with_files(50_000),
        "100,000 findings": Project.with_report("sarif", 100_000),
        f"{NIGHTS} past cycles": Project.with_history(NIGHTS),
    }
    lines = "status, next, validate, init, doctor, baseline, gate, drill, export runs, cycle".split(", ")
    for name, project in projects.items():
        project.shell("git clean -fdq; git checkout -q .")
        timed = lambda line: min(project.timed(*line.split(), codes=[0, 1, 3]).wall for _ in range(2))
        times = {line: timed(line) for line in lines + ["receipts verify"] * ("cycles" in name)}
        project.shell("git clean -fdq; git checkout -q .")
        detail = ", ".join(f"`{line}` {seconds:.2f}" for line, seconds in times.items())
        row(f"The slowest command, {name}", max(times.values()), " s", detail=detail)


def action(options):
    """Each action's start, on an event that asks nothing. No request is made, and no download leaves the machine."""
    project = Project.with_claims(10)
    (project.outside / "event.json").write_text('{"action": "deleted"}')
    event = {"GITHUB_EVENT_NAME": "issue_comment", "GITHUB_EVENT_PATH": f"{project.outside}/event.json"}
    event |= {"GITHUB_SERVER_URL": "http://127.0.0.1:1", "GITHUB_API_URL": "http://127.0.0.1:1"}
    event |= {
        "GITHUB_REPOSITORY": "owner/project",
        "INPUT_GITHUB_TOKEN": "dummy",
        "GITHUB_WORKSPACE": str(project.root),
    }
    project.env |= event

    def start(case, work, detail=""):
        row(
            f"Start-up of {case}",
            1000 * statistics.median(clock(work).wall for _ in range(options.pairs)),
            " ms",
            None,
            detail,
        )

    start("`action`", lambda: project.run("action"))

    release = Path(tempfile.mkdtemp(dir=Project.yard))
    archive = release / f"gap-loop-linux-{os.uname().machine}.tar.gz"
    project.shell(
        f"cd {release}; cp -r {ROOT}/action.yml {ROOT}/host .; cp {Project.binary} gap-loop; tar -czf {archive} gap-loop;"
        f"{ROOT}/scripts/pin-release unused@sha256:{'0' * 64} file://{release} {archive}"
    )
    steps = f'bash {release}/host/install.sh && . "$GITHUB_OUTPUT" && "$binary" action'
    job = f"export RUNNER_TEMP=$(mktemp -dp {release}); export GITHUB_OUTPUT=$RUNNER_TEMP/output; {steps}"
    start("the host action", lambda: project.shell(job), f"with an archive of {archive.stat().st_size / 1e6:.1f} MB")

    if not options.image:
        return print("| Start-up of the container action | not measured | | | needs podman and --image |")
    # There gap-loop may run as another user.
    project.outside.chmod(0o755)
    variables = [word for name, value in event.items() for word in ("--env", f"{name}={value}")]
    run = [
        "podman",
        "run",
        "--rm",
        "--volume",
        f"{project.outside}:{project.outside}",
        "--workdir",
        project.root,
        *variables,
    ]
    start(
        "the container action", lambda: subprocess.run([*run, options.image, "action"], check=True, capture_output=True)
    )


CASES = {case.__name__: case for case in (trivial, pytest, runner, eslint, cache, suite_runs, lanes, shards, ledger)}
CASES |= {kind: functools.partial(growth, kind) for kind in ("claims", "cases", "findings", "files", "cycles")}
CASES |= {"commands": commands, "action": action}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; the default is all")
    parser.add_argument("--binary", type=Path, help="the gap-loop to measure; the default is a new release build")
    parser.add_argument("--workloads", type=Path, default=os.environ.get("GAP_LOOP_WORKLOADS"), metavar="FOLDER")
    parser.add_argument("--image", help="podman's image of the Dockerfile, for the case `action`")
    parser.add_argument("--pairs", type=int, default=15, help="paired runs for each ratio")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the large projects there, for the next run")
    options = parser.parse_args()
    if unknown := [case for case in options.cases if case not in CASES]:
        parser.error(f"there is no case {unknown[0]}")
    if not options.binary:
        subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=ROOT, check=True)
    Project.binary = (options.binary or ROOT / "target/release/gap-loop").resolve()
    Project.yard = (options.keep or Path(tempfile.mkdtemp(prefix="gap-loop-bench-"))).resolve()
    Project.yard.mkdir(parents=True, exist_ok=True)
    load = os.getloadavg()[0]
    print("| Case | Result | Target | | Measured |\n|---|---|---|---|---|")
    try:
        for name in options.cases or CASES:
            CASES[name](options)
    finally:
        if not options.keep:
            shutil.rmtree(Project.yard, ignore_errors=True)
    print(f"\n{CORES} cores; load average {load:.1f} before and {os.getloadavg()[0]:.1f} after; {len(missed)} missed")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
