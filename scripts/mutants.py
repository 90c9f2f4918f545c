#!/usr/bin/env python3
"""Tries cargo-mutants' mutants from one build, each against only the tests that reach it. See docs/testing.md."""

import argparse
import hashlib
import itertools
import json
import math
import os
import re
import resource
import signal
import subprocess
import sys
import tomllib
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target/mutants"
TREE, STATE = WORK / "tree", WORK / "state.json"
# Files, because the tests clear the environment.
CHOSEN, REACHED = WORK / "chosen", WORK / "reached"
UNIT_TESTS = r"(gate|model)::"
# These aim at the gate. Others pass through it too, and would only cost time.
BINARY_TESTS = (
    "(gate|judging|flaky|rulings|staging|trials::(cheats|honest)|stopping::(frontier|done)"
    "|speed::(cache|folders|inputs|shards)|github::matrix)::"
)
PICK = """
pub fn pick(function: &str) -> u64 {
    use std::{fs, io::Write, sync::LazyLock};
    static CHOSEN: LazyLock<Option<u64>> = LazyLock::new(|| fs::read_to_string(%s).ok()?.parse().ok());
    if CHOSEN.is_none() && let Ok(mut log) = fs::File::options().append(true).open(%s) {
        log.write_all(format!("{function}\\n").as_bytes()).unwrap();
    }
    CHOSEN.unwrap_or(0)
}
""" % (json.dumps(str(CHOSEN)), json.dumps(str(REACHED)))


@dataclass
class Mutant:
    id: str  # Stays the same until its function changes.
    name: str
    file: str
    function: str
    span: tuple[int, int]  # Of the function's body.
    body: str
    is_lazy: bool


@dataclass
class Test:
    id: str  # Stays the same until its text changes.
    name: str
    program: str
    is_unit: bool
    seconds: float = 0


def output(*command, cwd=ROOT):
    return subprocess.check_output(command, cwd=cwd, text=True)


def digest(*parts):
    return str(int(hashlib.sha256(repr(parts).encode()).hexdigest()[:15], 16))


def read_mutant(listed, functions):
    """A mutant of a nested function counts as one of the function around it."""
    file, line = listed["file"], listed["span"]["start"]["line"]
    around = [it for it in functions[file] if it["span"]["start"]["line"] <= line <= it["span"]["end"]["line"]]
    function = min(
        around or sys.exit(f"{listed['name']}: not in a function"), key=lambda it: it["span"]["start"]["line"]
    )
    text = (ROOT / file).read_text()
    lines = [0, *itertools.accumulate(len(line) + 1 for line in text.split("\n"))]
    (start, end), (left, right) = (
        [lines[span[side]["line"] - 1] + span[side]["column"] - 1 for side in ("start", "end")]
        for span in (function["span"], listed["span"])
    )
    start = signature = re.compile(r"\bfn \w+[(<]").search(text, start).start()
    while text[start] != "{" or text.count("(", signature, start) > text.count(")", signature, start):
        start += 1
    rest = text[right:end] if listed["replacement"] else text[right:end].removeprefix(",")
    body = text[start:left] + listed["replacement"] + rest
    name = f"{file} {function['function_name']}"
    is_lazy = function["return_type"].startswith("-> impl Iterator")
    return Mutant(digest(name, body), listed["name"], file, name, (start, end), body, is_lazy)


def weave(text, mutants):
    """Turns each function into a `match` with an arm for each mutant. Also says whose each line is."""
    woven, owners, done = "", {}, 0
    for (start, end), group in itertools.groupby(sorted(mutants, key=lambda m: m.span), lambda m: m.span):
        group = list(group)
        # The arms of an `impl Iterator` must agree on a type.
        arm = "{} => return Vec::from_iter({}).into_iter(),\n" if group[0].is_lazy else "{} => return {},\n"
        woven += text[done:start] + "{ match crate::mutant::pick(%s) {\n" % json.dumps(group[0].function)
        for mutant in group:
            first = woven.count("\n") + 1
            woven += arm.format(mutant.id, mutant.body)
            owners.update(dict.fromkeys(range(first, woven.count("\n") + 1), mutant))
        woven += arm.format("_", text[start:end]) + "} }"
        done = end
    return woven + text[done:], owners


def copy_tree(mutants):
    files = {file: ROOT / file for file in output("git", "ls-files", "-co", "--exclude-standard").splitlines()}
    files = {file: path.read_bytes() for file, path in files.items() if path.is_file()}
    files["src/lib.rs"] = b"#![allow(warnings)]\n" + files["src/lib.rs"] + b"mod mutant;\n"
    files["src/mutant.rs"] = PICK.encode()
    owners = defaultdict(dict)
    for file in {mutant.file for mutant in mutants}:
        woven, owners[file] = weave(files[file].decode(), [mutant for mutant in mutants if mutant.file == file])
        files[file] = woven.encode()
    for path in list(TREE.rglob("*")):
        if path.is_file() and str(path.relative_to(TREE)) not in files:
            path.unlink()
    for file, content in files.items():
        path = TREE / file
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    return owners


def blame(error, owners):
    for span in sorted(error["spans"], key=lambda span: not span["is_primary"]):
        while span["expansion"]:
            span = span["expansion"]["span"]
        if mutant := owners[span["file_name"]].get(span["line_start"]):
            return mutant
    sys.exit(error["rendered"])


def build(mutants, results, *command):
    """Drops the arms that do not compile until the rest do, and returns the test programs."""
    while True:
        owners = copy_tree([mutant for mutant in mutants if results.get(mutant.id) != "unviable"])
        flags = ["--quiet", "--message-format=json", "--target-dir", WORK / "target"]
        ran = subprocess.run(["cargo", *command, *flags], cwd=TREE, capture_output=True, text=True, check=False)
        events = [json.loads(line) for line in ran.stdout.splitlines()]
        if ran.returncode == 0:
            return {e["target"]["name"]: e["executable"] for e in events if e.get("profile", {}).get("test")}
        messages = [event["message"] for event in events if "message" in event]
        unviable = {blame(m, owners).id for m in messages if m["level"] == "error" and m["spans"]}
        results.update(dict.fromkeys(unviable or sys.exit(ran.stderr), "unviable"))


def list_tests(programs, patterns):
    sources = "".join(path.read_text() for path in sorted([*TREE.glob("src/**/*.rs"), *TREE.glob("tests/**/*.rs")]))
    for target, pattern in patterns.items():
        ignored = output(programs[target], "--list", "--ignored").splitlines()
        for line in output(programs[target], "--list").splitlines():
            if re.match(pattern, line) and line not in ignored:
                name = line.removesuffix(": test")
                text = re.findall(rf"fn {name.split('::')[-1]}\(.*?\n}}", sources, re.DOTALL)
                yield Test(digest(name, text), name, programs[target], target != "it")


def run(test, limit):
    """Whether the test passes, and its processor time. That is what is limited, so a busy machine catches nothing."""

    def confine():
        resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    env = os.environ | {"PROPTEST_MAX_SHRINK_ITERS": "0", "RUST_BACKTRACE": "0"}
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    command = ["timeout", "--signal=KILL", str(60 + limit), test.program, "--exact", test.name]
    process = subprocess.Popen(command, cwd=TREE, env=env, preexec_fn=confine, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    return status == 0, usage.ru_utime + usage.ru_stime


def trace(tests, traces):
    """For each function, the tests that reach it."""
    CHOSEN.unlink(missing_ok=True)
    reaching = defaultdict(list)
    for test in tests:
        if test.id not in traces:
            REACHED.write_text("")
            passes, seconds = run(test, 120)
            if not passes:
                print(f"skipped, since it fails with no mutant: {test.name}", flush=True)
                continue
            traces[test.id] = seconds, sorted(set(REACHED.read_text().splitlines()))
        test.seconds, functions = traces[test.id]
        for function in functions:
            reaching[function].append(test)
    return reaching


def hunt(mutant, tests, kills, passed, cap):
    """The first test that fails: unit tests first, then those that caught a neighbour, then the cheapest."""

    def order(test):
        return not test.is_unit, test.seconds / (
            1 + 9 * kills[mutant.function, test.name] + kills[mutant.file, test.name]
        )

    CHOSEN.write_text(mutant.id)
    for test in sorted((test for test in tests if test.id not in passed), key=order):
        if cap <= 0 and not test.is_unit:
            break
        passes, seconds = run(test, math.ceil(2 + 5 * test.seconds))
        if not passes:
            return test.name
        passed.append(test.id)
        cap -= 0 if test.is_unit else seconds


def main(options, state):
    config = tomllib.loads((ROOT / ".cargo/mutants.toml").read_text())
    scope = [f"--file={glob}" for glob in config["examine_globs"]]
    listed = json.loads(output("cargo", "mutants", "--list", "--json", "--no-config", *scope))
    functions = defaultdict(list)
    for each in filter(lambda each: each["function"], listed):
        functions[each["file"]].append(each["function"])
    mutants, results = [read_mutant(each, functions) for each in listed], state["results"]
    build(mutants, results, "build", "--lib")
    programs = build(mutants, results, "test", "--no-run", "--lib", "--test", "it")
    if options.build:
        return False
    reaching = trace(list_tests(programs, {"gap_loop": UNIT_TESTS, "it": options.tests}), state["traces"])

    kills = Counter((near, results[m.id]) for m in mutants if m.id in results for near in (m.function, m.file))
    counts = Counter(caught=0, unviable=0, excluded=0, left=0)
    for mutant in (mutant for mutant in mutants if re.search(options.only, mutant.name)):
        if mutant.id in results:
            counts["unviable" if results[mutant.id] == "unviable" else "caught"] += 1
        elif any(re.search(pattern, mutant.name) for pattern in config["exclude_re"]):
            counts["excluded"] += 1
        elif test := hunt(
            mutant, reaching[mutant.function], kills, state["passed"].setdefault(mutant.id, []), options.cap
        ):
            results[mutant.id] = test
            kills.update([(mutant.function, test), (mutant.file, test)])
            counts["caught"] += 1
        else:
            print(mutant.name, flush=True)
            counts["left"] += 1
    print(", ".join(f"{count} {kind}" for kind, count in counts.items()))
    return counts["left"] > 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the names of the mutants to try")
    parser.add_argument(
        "--cap", type=float, default=math.inf, help="seconds of tests through the binary, for each mutant"
    )
    parser.add_argument("--tests", default=BINARY_TESTS, help="a regular expression for those tests")
    parser.add_argument("--build", action="store_true", help="only build")
    options = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    state = json.loads(STATE.read_text()) if STATE.exists() else {"results": {}, "traces": {}, "passed": {}}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))
    try:
        sys.exit(main(options, state))
    finally:
        STATE.write_text(json.dumps(state))
