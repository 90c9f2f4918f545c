"""The repositories that the benchmark measures, and how it times a run."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

CONFIG = ".gap-loop/config.yaml"


class Took(NamedTuple):
    wall: float
    # Of the command and all that it started.
    cpu: float


def clock(work):
    cpu = lambda: sum(os.times()[:4])
    started, used = time.perf_counter(), cpu()
    work()
    return Took(time.perf_counter() - started, cpu() - used)


def paired(first, second, pairs):
    """Each pair's two times, after one pair to warm up. The sides take turns to go first."""
    first(), second()
    return [(first(), second()) if turn % 2 else (second(), first())[::-1] for turn in range(pairs)]


def kept(make):
    """Builds a project only if the yard does not have it yet."""

    def find(cls, *args):
        link = cls.yard / "-".join([make.__name__, *map(str, args)])
        if not link.exists():
            link.symlink_to(make(cls, *args).outside)
        return cls(link.resolve())

    return classmethod(find)


class Project:
    binary: Path
    yard: Path

    def __init__(self, outside=None):
        self.outside = outside or Path(tempfile.mkdtemp(dir=self.yard))
        self.root = self.outside / "project"
        self.root.mkdir(exist_ok=True)
        # Both sides of a ratio get these few variables, so that neither starts its programs with more.
        self.env = {name: os.environ[name] for name in ("PATH", "HOME", "NODE_EXTRA_CA_CERTS") if name in os.environ}
        self.env["XDG_CACHE_HOME"] = f"{self.outside}/cache"

    def read(self, path):
        return (self.root / path).read_text()

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)
        return self

    def call(self, argv, codes):
        ended = subprocess.run(argv, cwd=self.root, env=self.env, capture_output=True, text=True)
        assert ended.returncode in codes, f"{argv} exited {ended.returncode}\n{ended.stdout[-2000:]}{ended.stderr}"
        return ended.stdout

    def shell(self, line, codes=(0,)):
        return self.call(["bash", "-c", line], codes)

    def run(self, *args, codes=(0,)):
        return self.call([self.binary, *args], codes)

    def timed(self, *args, codes=(0,)):
        return clock(lambda: self.run(*args, codes=codes))

    def watched(self, *args, codes=(0,)):
        """What gap-loop printed, and its own peak memory in MB. `rusage` would count the test runner's."""
        with tempfile.TemporaryFile("w+") as output:
            child, peak = subprocess.Popen([self.binary, "-q", *args], cwd=self.root, env=self.env, stdout=output), 0
            while child.poll() is None:
                if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text()):
                    peak = int(found[1]) / 1024
                time.sleep(0.002)
            assert child.returncode in codes, f"{args} exited {child.returncode}"
            output.seek(0)
            return output.read(), peak

    def commit(self):
        identity = "-c user.name=Benchmark -c user.email=benchmark@example.com -c gc.auto=0"
        self.shell(f"test -d .git || git init -q -b main; git add -A && git {identity} commit -qm Change --allow-empty")
        return self

    def baseline(self):
        self.run("baseline")
        return self.commit()

    def packed(self):
        """As a clone is."""
        self.commit().shell("git repack -adq")
        return self

    def regress(self):
        """A day's work: the last fix is merged, and someone undoes it."""
        self.shell("git merge -q --ff-only gap-loop/staging 2>/dev/null; rm -f done")
        self.write("day", str(time.time_ns())).commit()

    @classmethod
    def copy_of(cls, source):
        project = cls()
        shutil.copytree(source, project.root, symlinks=True, dirs_exist_ok=True)
        return project

    @classmethod
    def with_probes(cls, scripts, inputs=False, status="closed", config=""):
        project, ledger = cls().write(CONFIG, f"version: 1\nsuites:\n  cli: {{}}\n{config}"), []
        for at, script in enumerate(scripts):
            project.write(f".gap-loop/claims/cli/probes/{at}.sh", f"{script}\n")
            ledger.append(f"- id: C-{at}\n  title: Claim {at} holds\n  status: {status}\n  probe: probes/{at}.sh\n")
            if inputs:
                project.write(f"src/{at}/file", f"{at}\n")
                ledger.append(f"  inputs: [src/{at}/**]\n")
        return project.write(".gap-loop/claims/cli/gaps.yaml", "".join(ledger)).packed()

    @kept
    def with_claims(cls, count):
        return cls.with_probes(["exit 0"] * count)

    @kept
    def with_files(cls, count):
        project = cls.with_probes(["exit 0"] * 10)
        for at in range(count):
            project.write(f"src/{at // 1000}/{at // 25}/{at}.txt", f"{at}\n")
        return project.packed()

    @kept
    def with_report(cls, kind, count):
        """A suite that only copies a report, in which one case in 100 fails, or findings fall under 50 rules."""
        project = cls()
        if kind == "junit":
            failure = lambda at: "<failure>no</failure>" if at % 100 == 0 else ""
            case = lambda at: f'<testcase classname="tests.test_{at // 200}" name="test_{at}">{failure(at)}</testcase>'
            report = f"<testsuite>{''.join(map(case, range(count)))}</testsuite>"
        else:
            place = lambda at: {
                "artifactLocation": {"uri": f"src/{at // 100}.py"},
                "region": {"startLine": at % 100 + 1},
            }
            results = [
                {"ruleId": f"R{at % 50}", "message": {"text": "Wrong"}, "locations": [{"physicalLocation": place(at)}]}
                for at in range(count)
            ]
            report = json.dumps(
                {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": results}]}
            )
        suite = f'    run: cp report "$GAP_LOOP_REPORT"\n    report: {kind}\n'
        return (
            project.write("report", report).write(CONFIG, f"version: 1\nsuites:\n  all:\n{suite}").packed().baseline()
        )

    @kept
    def with_eslint(cls):
        """Express's source and its findings under one rule, guarded by what `init` writes and by betterer."""
        project = (
            cls().write(".gitignore", "node_modules\n").write("package.json", '{"scripts": {"lint": "eslint src"}}')
        )
        project.write(".eslintrc.json", '{"root": true, "env": {"es2020": true}, "rules": {"no-var": "error"}}')
        test = "require('@betterer/eslint').eslint({'no-var': 'error'}).include('src/**/*.js')"
        project.write(".betterer.js", f"module.exports = {{lint: () => {test}}};\n")
        project.shell("npm install -D eslint@8.57.1 @betterer/cli@5.4.0 @betterer/eslint@5.4.0 typescript@5")
        project.shell("tar -xf $(npm pack express@4.21.2) && mv package/lib src && rm -r package *.tgz")
        project.commit().shell("node_modules/.bin/betterer")
        project.run("init")
        return project.baseline()

    @kept
    def with_history(cls, nights):
        """Real cycles, each of which reopens a claim and has an agent close it."""
        project = cls.with_probes(["test -f done"], status="open", config="agents:\n  main: {command: cp day done}\n")
        for _ in range(nights):
            project.regress()
            project.run("cycle")
        return project
