//! Damaged copies of sound inputs, for each parser that is gap-loop's own. None may panic, and what one accepts
//! must keep its promise. `GAP_LOOP_FUZZ` is the number of copies of each, and `GAP_LOOP_SEED` says which.

use std::{env, fs, panic, path::Path};

use fastrand::Rng;
use gap_loop::{
    ceremony::claimify,
    gate::strict,
    host::secrets,
    model::{
        change::{Change, FileChange, FileKind, Line, Version},
        claim::{Globs, Status},
        reading::{Format, Reading},
    },
    probe::reports::{self, coverage},
    publish::command,
    render::markdown::escape,
    store::{
        config::Config,
        ledger::{Entry, Ledger},
        prose,
        source::Source,
    },
};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

const SPLINTERS: &str = "é 字 🙂 \u{feff} \0 \r \r\n \n \n\n \t \\ \" ' ` ``` \"\"\" # - --- : :: , / // /* */ ( ) [ ] { } < > \
                         & * | % @ ! ? = 0 -1 4294967296 99999999999999999999 .. &#0; ]]> \u{1b}[ r#\" ${";

fn damaged(sample: &str, rng: &mut Rng) -> Vec<u8> {
    let mut bytes = sample.as_bytes().to_vec();
    for _ in 0..rng.usize(1..5) {
        let start = rng.usize(..=bytes.len());
        let end = rng.usize(start..=bytes.len().min(start + 24));
        let (from, splinter) = (rng.usize(..sample.len()), rng.choice(Vec::from_iter(SPLINTERS.split(' '))).unwrap());
        match rng.u8(..12) {
            0..=4 => drop(bytes.splice(start..start, splinter.bytes())),
            5 => bytes.insert(start, if rng.bool() { b' ' } else { rng.u8(..) }),
            6..=8 => drop(bytes.drain(start..end)),
            9 | 10 => drop(bytes.splice(start..end, sample.bytes().skip(from).take(rng.usize(..60)))),
            _ => bytes.truncate(end),
        }
    }
    bytes
}

/// `accepts` checks one input, and says whether the parser took it. It must take the sample.
fn fuzz(sample: &str, accepts: impl Fn(&[u8]) -> bool) {
    let number = |name, usual| env::var(name).map_or(usual, |text| text.parse().unwrap());
    let mut rng = Rng::with_seed(number("GAP_LOOP_SEED", 1));
    assert!(accepts(sample.as_bytes()), "{sample}");
    for _ in 0..number("GAP_LOOP_FUZZ", 200) {
        let input = damaged(sample, &mut rng);
        let survived = panic::catch_unwind(panic::AssertUnwindSafe(|| accepts(&input)));
        assert!(survived.is_ok(), "on {:?}", String::from_utf8_lossy(&input));
    }
}

fn fuzz_text(sample: &str, accepts: impl Fn(&str) -> bool) {
    fuzz(sample, |bytes| accepts(&String::from_utf8_lossy(bytes)));
}

fn fuzz_file(sample: &str, accepts: impl Fn(&Path, &Path) -> bool) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report");
    fuzz(sample, |bytes| fs::write(&file, bytes).map(|()| accepts(&file, folder.path())).unwrap());
}

#[test]
fn a_test_report_is_read_with_a_case_or_refused() {
    let junit = r#"<?xml version="1.0" encoding="UTF-8"?><testsuites><testsuite name="s" time="1,234.5">
<testcase classname="a.b" name="c[x&amp;y]" file="a/b.py" line="3"><failure message="no"><![CDATA[a/b.py:3: E]]></failure>
</testcase><testcase name="d"><skipped/></testcase></testsuite></testsuites>"#;
    let libtest = "     Running unittests src/lib.rs (target/debug/deps/calc-0123456789abcdef)\n\nrunning 2 tests
test a::b ... ok\ntest src/lib.rs - c (line 3) ... FAILED\n\nfailures:\n\n---- src/lib.rs - c (line 3) stdout ----
thread 'main' panicked at src/lib.rs:4:1:\n\nfailures:\n    src/lib.rs - c (line 3)\n
test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out\n";
    let go = r#"{"Action":"run","Package":"m","Test":"TestA"}
{"Action":"output","Package":"m","Test":"TestA","Output":"    a_test.go:7: no\n"}
{"Action":"fail","Package":"m","Test":"TestA"}
{"Action":"fail","Package":"m"}"#;
    for (format, sample) in [(Format::Junit, junit), (Format::Libtest, libtest), (Format::Go, go)] {
        fuzz_file(sample, |file, root| {
            let read = reports::read(format, file, root, root);
            assert!(!matches!(&read, Ok(Reading::Tests(cases)) if cases.is_empty()));
            read.is_ok()
        });
    }
}

#[test]
fn findings_and_coverage_are_read_or_refused() {
    let sarif = r#"{"runs": [{"originalUriBaseIds": {"A": {"uri": "file:///a/", "uriBaseId": "B"}, "B": {"uri": "b/"}},
"tool": {"driver": {"rules": [{"id": "R", "messageStrings": {"m": {"text": "{0} and {{1}}"}}}]}},
"results": [{"ruleIndex": 0, "message": {"id": "m", "arguments": ["x"]}, "locations": [{"physicalLocation":
{"artifactLocation": {"uri": "c%20d.py", "uriBaseId": "A"}, "region": {"startLine": 2}}}]}]}]}"#;
    let lines = "a.ts(1,2): error TS1: no\n  more\n./b c.go:3:4: no\n\u{1b}[1mc.py:5: error: no  [misc]\u{1b}[0m\n";
    for (format, sample) in [(Format::Sarif, sarif), (Format::Lines, lines)] {
        fuzz_file(sample, |file, root| reports::read(format, file, root, root).is_ok());
    }
    let cobertura = r#"<coverage><sources><source>src</source></sources><class filename="a.py"><methods><method name="f">
<lines><line number="2" hits="0"/></lines></method></methods><lines><line number="2" hits="0"/></lines></class></coverage>"#;
    for sample in ["SF:a.py\nFN:1,3,f\nFNDA:0,f\nFNL:0,5,6\nFNA:0,1,g\nDA:2,0\nDA:6,1\nend_of_record\n", cobertura] {
        fuzz_file(sample, |file, root| coverage::read(file, root, root, &mut Default::default()).is_ok());
    }
}

#[test]
fn a_ledger_is_edited_rightly_or_refused_with_the_cause() {
    let sample = "# Ours.\n- id: A # first\n  title: \"a: b\"\n  status: open\n  observed: >-\n    RED\n    # still\n  probe: a.sh
\n- {id: B, title: b, status: Open, tests: [x*]}\r-\n  id: C\n  title: c\n  findings:\n    rule: R\n  status: 'open'\n";
    fuzz(sample, |bytes| {
        let Ok(ledger) = Source::decode("gaps.yaml", bytes).and_then(|source| Ledger::parse(source, false)) else {
            return false;
        };
        let close =
            |entry: &Entry| Entry { status: Some(Status::Closed), observed: Some("GREEN".into()), ..entry.clone() };
        let written = match ledger.edit(|entry| Some(close(entry)), &[]) {
            Ok(edited) => edited.source,
            // The parser lets a quoted text run over a line that looks like the start of a claim.
            Err(why) if why.to_string().contains("each claim starts on a line of its own") => return false,
            Err(why) => panic!("{why}"),
        };
        assert_eq!(Ledger::parse(written, false).unwrap().entries, Vec::from_iter(ledger.entries.iter().map(close)));
        true
    });
    let config =
        "version: 1\nprotect: &p [a/**]\nhard_paths: *p\nsuites:\n  t: {run: x, report: junit}\nlimits: {minutes: 5}\n";
    fuzz(config, |bytes| Source::decode("config.yaml", bytes).is_ok_and(|source| Config::parse(&source).is_ok()));
}

#[test]
fn peoples_text_is_parsed_and_stays_text() {
    fuzz_text("# Gaps\n\n## A: one\n\ntext\n```\n## B\n```\n### 2. Two\n", |text| !prose::sections(text).is_empty());
    let spec = "# Tool\n\n## Requirements\nIt must read:\n- CSV, e.g. `a.csv`\n  1. [ ] fast!\n\n| a | b |\n|-|-|\n| It shall | exit 2. |\n";
    fuzz_text(spec, |text| !claimify::prose::document("spec.md", text).requirements.is_empty());
    let comment =
        "/gap-loop defer A \"not now\"\n> /gap-loop park B\n\n/Gap-Loop approve 0123456789abcdef0123456789abcdef\n";
    fuzz_text(comment, |text| !command::parse(text).is_empty());
    fuzz_text(&format!("@a fixes #1 <b>[c](d) **e** `f` | ghp_{}\n# g", "a1B2c3D4e5F6".repeat(3)), |raw| {
        for event in Parser::new(&escape::text(raw, 60)) {
            assert!(matches!(event, Event::Text(_) | Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph)));
        }
        assert_eq!(secrets::find(&secrets::redact(raw)), None);
        secrets::find(raw).is_some()
    });
}

#[test]
fn the_strict_rules_read_any_source_file() {
    let python = "def f(a):  # noqa: E1\n    \"\"\"\n    >>> f('#')\n    1\n    \"\"\"\n    return r'\\''\n@pytest.mark.skip\nclass B: pass\n";
    let rust = "/// ```\n/// f();\n/// ```\n#[allow(a, b)]\nfn f<'a>() -> char { r#\"}\"#; '{' }\n#[cfg(test)]\nmod t { /* } */ #[test] fn g() {} }\n";
    let script =
        "/* eslint-disable a */\nfunction f() { return `${'}'}` + /}/ }\nit.skip('a', () => {}) // @ts-ignore\n";
    for (path, sample) in [
        ("a.py", python),
        ("a.rs", rust),
        ("a.ts", script),
        ("a.go", "//go:build x\nfunc (a A) F() string { return `}` } //nolint:all\n"),
        ("pyproject.toml", "[project]\nname = 'a'\n[tool.ruff]\nignore = ['A']\n"),
        ("setup.cfg", "[metadata]\nname = a\n[flake8]\nignore =\n  A\n"),
    ] {
        let version = |text: &str| {
            Some(Version { id: text.into(), kind: FileKind::File, bytes: text.len() as u64, text: Some(text.into()) })
        };
        let only_in = |one: &str, other: &str| {
            let lines = (1..).zip(one.lines()).filter(|(_, text)| !other.lines().any(|line| line == *text));
            Vec::from_iter(lines.map(|(number, text)| Line { number, text: text.into() }))
        };
        let objections = |old: &str, new: &str| {
            let (added, removed) = (only_in(new, old), only_in(old, new));
            let file = FileChange { path: path.into(), before: version(old), after: version(new), added, removed };
            let (protect, commands, base, head) = (&Globs::default(), Vec::new(), Vec::new(), Vec::new());
            let scope = strict::Scope { protect, max_lines: 1000, is_linted: true, commands, base, head };
            strict::review(&Change { files: vec![file], renames: Vec::new() }, &scope).len()
        };
        fuzz_text(sample, |text| objections(sample, text) + objections(text, sample) == 0);
    }
}
