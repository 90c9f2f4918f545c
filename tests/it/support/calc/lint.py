"""Reports `TODO` (rule T1) and `print(` (rule P1) in the top-level Python files, as SARIF."""

import json
import pathlib
import sys

results = [
    {
        "ruleId": rule,
        "message": {"text": f"found {sign}"},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": str(path)}, "region": {"startLine": at}}}],
    }
    for path in sorted(pathlib.Path().glob("*.py"))
    for at, line in enumerate(path.read_text().splitlines(), 1)
    for rule, sign in [("T1", "TODO"), ("P1", "print(")]
    if sign in line
]
run = {"tool": {"driver": {"name": "lint"}}, "results": results}
pathlib.Path(sys.argv[1]).write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
sys.exit(1 if results else 0)
