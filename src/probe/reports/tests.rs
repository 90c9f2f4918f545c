//! Each reader, on small reports in the shapes that real tools write.

use std::fs;

use serde_json::{Value, json};

use super::*;
use crate::model::reading::Case;

/// Reads a report made in `app/` of a tree that has `top.rs`. `ROOT` in the text is the tree's path.
fn reading(format: Format, text: &str, encode: impl Fn(String) -> Vec<u8>) -> Result<Reading, String> {
    let folder = tempfile::tempdir().unwrap();
    let (root, file) = (folder.path().join("tree"), folder.path().join("report"));
    fs::create_dir_all(root.join("app")).unwrap();
    fs::write(root.join("top.rs"), "").unwrap();
    fs::write(&file, encode(text.replace("ROOT", root.to_str().unwrap()))).unwrap();
    read(format, &file, &root, &root.join("app"))
}

/// One line for each case or finding.
#[track_caller]
fn entries(format: Format, text: &str) -> Vec<String> {
    let reading = reading(format, text, String::into_bytes).unwrap();
    let cases = reading.cases().iter().map(|case| format!("{:?} {}", case.outcome, case.id));
    cases.chain(reading.findings().iter().map(|f| format!("{} {} {}", f.rule, f.place, f.message))).collect()
}

#[track_caller]
fn assert_broken(format: Format, text: &str, why: &str) {
    let found = reading(format, text, String::into_bytes).unwrap_err();
    assert!(found.contains(why), "{found}");
}

fn suite(name: &str, cases: &str) -> String {
    format!("<testsuites name='run'><testsuite name='{name}'>{cases}</testsuite></testsuites>")
}

fn sarif(run: Value) -> String {
    json!({"version": "2.1.0", "runs": [run]}).to_string()
}

fn result_at(artifact: Value) -> Value {
    let location = json!({"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": 3}}});
    json!({"ruleId": "R1", "message": {"text": "m"}, "locations": [location]})
}

fn diagnostic(level: &str, code: Option<&str>, spans: Value) -> String {
    let message =
        json!({"message": "m", "level": level, "code": code.map(|code| json!({"code": code})), "spans": spans});
    format!("{}\n", json!({"reason": "compiler-message", "message": message}))
}

fn finished(success: bool) -> String {
    format!("{}\n", json!({"reason": "build-finished", "success": success}))
}

#[test]
fn the_worst_outcome_in_a_case_wins_and_reruns_do_not_count() {
    let cases = "<testcase classname='A' name='both' time='1,5'><error/><skipped/></testcase>
        <testcase classname='A' name='recovered'><flakyFailure><stackTrace>x</stackTrace></flakyFailure></testcase>
        <testcase classname='A' name='never'><failure/><rerunFailure/></testcase>
        <testcase classname='A' name='quotes'><system-out><failure/></system-out></testcase>
        <testcase name='off' status='notrun'/>";
    let expected = ["Failed A::both", "Passed A::recovered", "Failed A::never", "Passed A::quotes", "Skipped s::off"];
    assert_eq!(entries(Format::Junit, &suite("s", cases)), expected);
}

#[test]
fn a_useless_class_name_gives_way_to_the_suite() {
    let node = suite("outer", "<testsuite name='inner'><testcase classname='test' name='t'/></testsuite>");
    assert_eq!(entries(Format::Junit, &node), ["Passed outer > inner::t"]);
    assert_eq!(
        entries(Format::Junit, &suite("sum", "<testcase classname='sum t' name='sum t'/>")),
        ["Passed sum::sum t"]
    );
    assert_eq!(entries(Format::Junit, &suite("pytest", "<testcase classname='test' name='t'/>")), ["Passed test::t"]);
}

#[test]
fn a_file_that_does_not_load_is_one_case_whichever_runner_says_so() {
    let jest = "<testcase classname='Test suite failed to run' name='a.test.js'><error/></testcase>".repeat(2);
    for (name, case, unit) in [
        ("pytest", "<testcase classname='' name='t.a'><error message='collection failure'/></testcase>", "t.a"),
        ("a.test.js", &jest, "a.test.js"),
        ("a.test.ts", "<testcase classname='a.test.ts' name='a.test.ts'><failure/></testcase>", "a.test.ts"),
        ("", "<testcase classname='test' name='ROOT/app/a.mjs'><failure/></testcase>", "app/a.mjs"),
        ("m/a", "<testcase name='TestMain'><failure>FAIL m/a [build failed]</failure></testcase>", "m/a"),
        ("m/a", "<testcase classname='m/a' name='[build failed]'><error/></testcase>", "m/a"),
        ("Whole", "<error message='no class'/>", "Whole"),
    ] {
        assert_eq!(entries(Format::Junit, &suite(name, case)), [format!("Failed {unit}::{}", Case::LOAD_ERROR)]);
    }
    let ordinary = suite("", "<testcase classname='test' name='reads index.js'><failure/></testcase>");
    assert_eq!(entries(Format::Junit, &ordinary), ["Failed test::reads index.js"]);
}

#[test]
fn a_case_keeps_nothing_of_the_tree_it_ran_in() {
    let case = "<testcase classname='t' name='p[ROOT/x]' file='t.py' line='0'>
        <failure message='no'>file://ROOT/a.py &lt;&#233;<![CDATA[ & ]]>ROOT&#27;[0m</failure></testcase>";
    let reading = reading(Format::Junit, &suite("pytest", case), String::into_bytes).unwrap();
    let case = &reading.cases()[0];
    assert_eq!((case.id.as_str(), case.message.as_str()), ("t::p[x]", "no\na.py <é & ."));
    assert_eq!(case.place.as_ref().unwrap().to_string(), "app/t.py:1");
}

#[test]
fn entities_are_never_expanded() {
    let case = suite("s", "<testcase name='&a;'><failure>&a;</failure></testcase>");
    let reading =
        reading(Format::Junit, &format!("<!DOCTYPE x [<!ENTITY a 'big'>]>{case}"), String::into_bytes).unwrap();
    assert_eq!((reading.cases()[0].id.as_str(), reading.cases()[0].message.as_str()), ("s::&a;", "&a;"));
}

#[test]
fn a_long_message_keeps_both_ends() {
    let case = format!("<testcase name='t'><failure>first{}last</failure></testcase>", "é&lt;".repeat(50_000));
    let reading = reading(Format::Junit, &suite("s", &case), String::into_bytes).unwrap();
    let message = &reading.cases()[0].message;
    assert!(message.starts_with("firsté<") && message.ends_with("é<last") && (4000..4200).contains(&message.len()));
}

#[test]
fn junit_that_measured_nothing_is_broken() {
    assert_broken(Format::Junit, "", "empty");
    assert_broken(Format::Junit, "all tests pass", "not JUnit");
    assert_broken(Format::Junit, "<html/>", "starts with <html>");
    assert_broken(Format::Junit, "<testsuite tests='5'/>", "no test cases");
    assert_broken(Format::Junit, &"<testsuite>".repeat(100), "more than 64 deep");
    let crash = "<testcase name='t'/><testcase classname='pytest' name='internal'><error>a\nOops</error></testcase>";
    assert_broken(Format::Junit, &suite("pytest", crash), "internal error: Oops");
}

#[test]
fn a_report_cut_at_any_byte_is_broken() {
    let warning = diagnostic("warning", Some("dead_code"), json!([]));
    for (format, whole) in [
        (Format::Junit, suite("s", "<testcase name='a'/><testcase name='b'><failure>x</failure></testcase>")),
        (Format::Sarif, sarif(json!({"results": [{"ruleId": "R1"}]}))),
        (Format::Cargo, warning + finished(true).trim_end()),
    ] {
        assert!(!entries(format, &whole).is_empty());
        for end in 0..whole.len() {
            assert!(reading(format, &whole[..end], String::into_bytes).is_err(), "{}", &whole[..end]);
        }
    }
}

#[test]
fn every_format_reads_the_same_however_it_was_saved() {
    let encodings: [fn(String) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let junit = suite("s", "<testcase name='é'><failure>a\nb</failure></testcase>");
    for (format, text) in [
        (Format::Junit, format!("<?xml version='1.0' encoding='UTF-16'?>\n{junit}")),
        (Format::Sarif, sarif(json!({"results": [{"ruleId": "é"}]}))),
        (Format::Cargo, diagnostic("warning", Some("é"), json!([])) + &finished(true)),
        (Format::Lines, "é.py:1:1: F401 unused\n".into()),
    ] {
        assert!(entries(format, &text)[0].contains('é'));
        for encode in encodings {
            assert_eq!(reading(format, &text, encode), reading(format, &text, String::into_bytes));
        }
    }
    let latin = format!("<?xml version='1.0' encoding='ISO-8859-1'?>{junit}");
    let read = reading(Format::Junit, &latin, |text| text.chars().map(|c| c as u8).collect());
    assert_eq!(read.unwrap().cases()[0].id, "s::é");
}

#[test]
fn reports_written_one_after_another_read_as_one() {
    let junit = format!("<?xml version='1.0'?>{}\n", suite("s", "<testcase name='t'/>"));
    assert_eq!(entries(Format::Junit, &junit.repeat(2)).len(), 2);
    assert_eq!(entries(Format::Sarif, &sarif(json!({"results": [{}]})).repeat(2)).len(), 2);
}

#[test]
fn sarif_locations_come_out_relative_to_the_root() {
    let artifacts = [
        json!({"uri": "file://ROOT/a%20b.py"}),
        json!({"uri": "file:ROOT/app/../c.py"}),
        json!({"uri": "ROOT/d.py"}),
        json!({"uri": "./e%23.py", "uriBaseId": "%SRC%"}),
        json!({"uri": "top.rs"}),
        json!({"uri": "f.py", "uriBaseId": "SRC"}),
        json!({"index": 0}),
        json!({"uri": "file:///elsewhere/h.py"}),
    ];
    let run = json!({
        "originalUriBaseIds": {"SRC": {"uri": "src/", "uriBaseId": "TOP"}, "TOP": {"uri": "file://ROOT/"}},
        "artifacts": [{"location": {"uri": "g.py"}}],
        "results": artifacts.map(result_at),
    });
    let paths = ["a b.py", "c.py", "d.py", "app/e#.py", "top.rs", "src/f.py", "app/g.py", "/elsewhere/h.py"];
    assert_eq!(entries(Format::Sarif, &sarif(run)), paths.map(|path| format!("R1 {path}:3 m")));
}

#[test]
fn sarif_counts_suppressed_results_but_not_absent_or_passing_ones() {
    let rule = json!({"id": "R1", "properties": {"tags": ["security"]}, "messageStrings": {"d": {"text": "no {0}"}}});
    let results = json!([
        {"ruleIndex": 0, "message": {"id": "d", "arguments": ["eval"]}, "suppressions": [{"kind": "inSource"}]},
        {"ruleId": "R2", "baselineState": "absent"},
        {"ruleId": "R3", "kind": "pass"},
    ]);
    let text = sarif(json!({"results": results, "tool": {"driver": {"rules": [rule]}}}));
    assert_eq!(entries(Format::Sarif, &text), ["R1  no eval"]);
    assert!(reading(Format::Sarif, &text, String::into_bytes).unwrap().findings()[0].security);
}

#[test]
fn sarif_from_a_tool_that_did_not_finish_is_broken() {
    assert_eq!(entries(Format::Sarif, &sarif(json!({"results": []}))), [""; 0]);
    assert_broken(Format::Sarif, r#"{"runs": []}"#, "no runs");
    assert_broken(Format::Sarif, &sarif(json!({"results": null})), "without `results`");
    assert_broken(
        Format::Sarif,
        &sarif(json!({"results": [], "invocations": [{"executionSuccessful": false}]})),
        "failed",
    );
    let notes = json!([{"level": "error", "message": {"text": "cannot parse"}}]);
    let invocation = json!({"executionSuccessful": true, "toolConfigurationNotifications": notes});
    assert_broken(Format::Sarif, &sarif(json!({"results": [], "invocations": [invocation]})), "cannot parse");
    assert_broken(Format::Sarif, &"[".repeat(100_000), "not SARIF");
}

#[test]
fn cargo_counts_a_warning_once_for_all_targets_and_at_the_macros_use() {
    let span = |file, column| json!({"file_name": file, "line_start": 2, "column_start": column, "is_primary": true});
    let warning = |span| diagnostic("warning", Some("dead_code"), json!([span]));
    let mut in_macro = span("/elsewhere/macros.rs", 1);
    in_macro["expansion"] = json!({"span": span("lib.rs", 1)});
    let target = [warning(span("top.rs", 1)), warning(span("top.rs", 9)), warning(in_macro)].concat();
    let text = [&target, "a build script's words\n", &target, &diagnostic("warning", None, json!([])), &finished(true)];
    let expected = ["dead_code top.rs:2 m", "dead_code top.rs:2 m", "dead_code app/lib.rs:2 m"];
    assert_eq!(entries(Format::Cargo, &text.concat()), expected);
}

#[test]
fn a_failed_cargo_build_needs_an_error_to_explain_it() {
    let with = |level| diagnostic(level, Some("E0308"), json!([])) + &finished(false);
    assert_eq!(entries(Format::Cargo, &with("error")), ["E0308  m"]);
    assert_broken(Format::Cargo, &with("warning"), "without a compiler error");
}

#[test]
fn lines_of_compilers_and_linters_become_findings() {
    for (line, finding) in [
        ("a.ts(1,5): error TS2322: Not a number.", "TS2322 app/a.ts:1 Not a number."),
        ("\x1b[96ma.ts\x1b[0m:1:5 - \x1b[91merror\x1b[0m TS2322: No.", "TS2322 app/a.ts:1 No."),
        ("a.py:2: error: Bad \"list[int]\"  [assignment]", "assignment app/a.py:2 Bad \"list[int]\""),
        ("./a.py:1:8: F401 [*] unused", "F401 app/a.py:1 unused"),
        ("ROOT/a.c:2:16: error: unused [-Werror=unused-variable]", "Wunused-variable a.c:2 unused"),
        ("a.c:2:16: warning: unused [-Wunused-variable]", "Wunused-variable app/a.c:2 unused"),
        ("a.c:1:10: fatal error: b.h: No such file", "error app/a.c:1 b.h: No such file"),
        ("vet: a/a.go:3:54: undefined: y", "finding app/a/a.go:3 undefined: y"),
        ("a.go:4:2: value is not checked (errcheck)", "errcheck app/a.go:4 value is not checked"),
    ] {
        assert_eq!(entries(Format::Lines, line), [finding]);
    }
    let chatter = "a.py:3: note: Revealed type\nIn file included from a.c:1:\n    2 | a.c:1: x\n12:30:45: started
a.cc:9:4:   required from here\nFound 2 errors in 1 file\n";
    assert_eq!(entries(Format::Lines, chatter), [""; 0]);
    assert_eq!(entries(Format::Lines, ""), [""; 0]);
}

const CARGO_TEST: &str = "   Compiling calc v0.1.0 (ROOT)
     Running unittests src/lib.rs (target/debug/deps/calc-0123456789abcdef)

running 4 tests
test tests::slow ... ignored, needs a network
from a child processtest tests::adds ... ok
test tests::overflows - should panic ... ok
test tests::halves ... FAILED

failures:

---- tests::halves stdout ----
running 1 test
test inner ... ok
test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s
    tests::adds
left: 2

failures:
    tests::halves

test result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s

error: test failed, to rerun pass `--lib`
     Running tests/own.rs (target/debug/deps/own-0123456789abcdef)
error: test failed, to rerun pass `--test own`
   Doc-tests calc

running 1 test
test top.rs - Calc::add (line 5) - compile fail ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.10s
";

#[test]
fn cargo_tests_are_told_from_what_they_print() {
    let expected = [
        "Skipped calc::tests::slow",
        "Passed calc::tests::adds",
        "Passed calc::tests::overflows",
        "Failed calc::tests::halves",
        "Failed own::(as a whole)",
        "Passed top.rs::Calc.add (example)",
    ];
    assert_eq!(entries(Format::Libtest, CARGO_TEST), expected);
    assert_eq!(entries(Format::Libtest, &CARGO_TEST.replace('\n', "\r\n")), expected);
    let read = reading(Format::Libtest, CARGO_TEST, String::into_bytes).unwrap();
    assert!(read.cases()[3].message.ends_with("left: 2"));
}

#[test]
fn cargo_tests_that_crash_or_do_not_compile_or_add_up_are_broken() {
    assert_broken(Format::Libtest, CARGO_TEST.split("failures:").next().unwrap(), "calc crashed");
    assert_broken(Format::Libtest, &CARGO_TEST.replace("2 passed; 1 failed", "3 passed; 0 failed"), "totals differ");
    assert_broken(Format::Libtest, "error: could not compile `calc` (lib test)\n", "could not compile `calc`");
    assert_broken(Format::Libtest, "    Finished `test` profile\n", "no tests");
}

fn go_events(events: &[(&str, &str, &str)]) -> String {
    let event =
        |(action, package, test): &(&str, &str, &str)| json!({"Action": action, "Package": package, "Test": test});
    events.iter().map(|fields| format!("{}\n", event(fields))).collect()
}

#[test]
fn a_go_test_that_never_ends_has_failed_and_a_package_that_never_ends_is_broken() {
    let events = [
        ("run", "m/a", "TestOne"),
        ("pass", "m/a", "TestOne"),
        ("skip", "m/a", "TestTwo/slow"),
        ("run", "m/a", "TestExits"),
        ("fail", "m/b", ""),
        ("skip", "m/empty", ""),
        ("fail", "m/a", ""),
    ];
    let expected =
        ["Passed m/a::TestOne", "Skipped m/a::TestTwo/slow", "Failed m/b::(does not load)", "Failed m/a::TestExits"];
    assert_eq!(entries(Format::Go, &go_events(&events)), expected);
    assert_eq!(entries(Format::Go, "FAIL\tm/old [build failed]\n"), ["Failed m/old::(does not load)"]);
    assert_broken(Format::Go, &go_events(&events[..6]), "m/a never end");
    assert_broken(Format::Go, "ok  \tm/a\t0.002s\n", "-json");
}

#[test]
fn a_jest_file_that_fails_with_no_failing_test_does_not_load() {
    let tests = json!([{"fullName": "sum adds", "status": "passed"}, {"fullName": "later", "status": "todo"}]);
    let report = json!({"testResults": [
        {"name": "ROOT/app/a.test.js", "status": "passed", "assertionResults": tests},
        {"name": "ROOT/app/b.test.js", "status": "failed", "message": "SyntaxError", "assertionResults": []},
    ]})
    .to_string();
    let expected =
        ["Passed app/a.test.js::sum adds", "Skipped app/a.test.js::later", "Failed app/b.test.js::(does not load)"];
    assert_eq!(entries(Format::Jest, &report), expected);
    assert_broken(Format::Jest, &report[..40], "cut short");
    assert_broken(Format::Jest, r#"{"testResults": []}"#, "no test cases");
}

#[test]
fn an_eslint_finding_counts_when_it_is_suppressed_or_has_no_rule() {
    let report = json!([{
        "filePath": "ROOT/app/a.js",
        "messages": [{"ruleId": null, "severity": 2, "message": "Parsing error", "line": 1}],
        "suppressedMessages": [{"ruleId": "no-var", "severity": 1, "message": "Use let", "line": 3}],
    }]);
    assert_eq!(
        entries(Format::Eslint, &report.to_string()),
        ["error app/a.js:1 Parsing error", "no-var app/a.js:3 Use let"]
    );
    assert_broken(Format::Eslint, "[]", "no file");
}
