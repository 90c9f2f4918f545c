//! `frontier`, on reports in each dialect.

use super::CONFIG;
use crate::support::Repo;

const CODE: &str =
    "def used():\n    return 1\n\ndef small():\n    return 2\n\ndef large(\n    a,\n):\n    a += 1\n    return a\n";
const LINES: [(u32, u32); 7] = [(1, 1), (2, 1), (4, 1), (5, 0), (7, 1), (10, 0), (11, 0)];

/// Its one probe leaves this report, but only when asked to.
fn reporting(name: &str, report: &str) -> Repo {
    let repo = Repo::empty();
    repo.write(CONFIG, "version: 1\nsuites:\n  s: {}\ncoverage: {}\n").write("src/m.py", CODE).write("report", report);
    repo.write(".gap-loop/claims/s/gaps.yaml", "- {id: a, title: a, status: open, probe: p.sh}\n");
    repo.write(".gap-loop/claims/s/p.sh", &format!("cp report \"${{GAP_LOOP_COVERAGE:?}}/{name}\"\n"));
    repo
}

fn uncovered(repo: &Repo) -> Vec<String> {
    let report = repo.json(&["frontier"]);
    assert!(report["frontier"]["broken"].is_null(), "{report}");
    let functions = report["frontier"]["uncovered"].as_array().unwrap();
    functions.iter().map(|function| function["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_dialect_gives_the_same_functions_largest_first() {
    let data: String = LINES.iter().map(|(line, hits)| format!("DA:{line},{hits}\n")).collect();
    let lcov = |functions: &str| format!("TN:\nSF:src/m.py\n{functions}{data}end_of_record\n");
    let lines: String = LINES.iter().map(|(line, hits)| format!("<line number='{line}' hits='{hits}'/>")).collect();
    let xml = |methods: &str| {
        let class = format!("<class filename='m.py'><methods>{methods}</methods><lines>{lines}</lines></class>");
        format!("<?xml version='1.0'?><coverage><sources><source>src</source></sources>{class}</coverage>")
    };
    let method = |name, line, hits| format!("<method name='{name}'><line number='{line}' hits='{hits}'/></method>");
    let hits = "FNDA:1,used\nFNDA:0,small\nFNDA:0,large\n";
    for (name, report) in [
        ("a.info", lcov(&format!("FN:1,used\nFN:4,small\nFN:7,large\n{hits}"))),
        (
            "a.lcov",
            format!(
                "\u{feff}{}",
                lcov(&format!("FN:1,2,used\nFN:4,5,small\nFN:7,11,large\n{hits}")).replace('\n', "\r\n")
            ),
        ),
        ("a.info", lcov("FNL:0,1,2\nFNA:0,1,used\nFNL:1,4,5\nFNA:1,0,small\nFNL:2,7,11\nFNA:2,0,large\n")),
        ("a.info", lcov("")),
        ("a.xml", xml("")),
        ("a.xml", xml(&[method("used", 1, 1), method("small", 4, 0), method("large", 7, 0)].concat())),
    ] {
        assert_eq!(uncovered(&reporting(name, &report)), ["src/m.py::large", "src/m.py::small"], "{report}");
    }
}

#[test]
fn a_file_that_nothing_loads_is_uncovered_where_paths_name_it() {
    let repo = reporting("a.info", "SF:src/m.py\nFN:1,used\nFNDA:1,used\nend_of_record\n");
    repo.write("src/unseen.py", "def never():\n    pass\n").run(&["frontier"]).exits(0);
    repo.edit(CONFIG, "coverage: {}", "coverage:\n  paths: [src]  # ours");
    assert_eq!(uncovered(&repo), ["src/unseen.py::never"]);
    for id in ["src/other.py::f", "src/unseen.py::*"] {
        repo.run(&["frontier", "--defer", id, "--reason", "it is: a stub"]).exits(0);
    }
    repo.run(&["frontier"]).exits(0).says("deferred: it is: a stub");
    assert!(repo.read(CONFIG).contains("# ours"));
}

#[test]
fn a_damaged_report_is_never_complete() {
    for (name, report) in [
        ("a.info", "SF:src/m.py\nFN:1,used\nFNDA:1,used\n"),
        ("a.xml", "<coverage>"),
        ("a.info", "hello"),
        ("a.info", ""),
    ] {
        reporting(name, report).run(&["frontier"]).exits(1).says("Completeness: BROKEN");
    }
}

#[test]
fn without_coverage_it_says_not_measured() {
    Repo::calc().run(&["frontier"]).exits(0).says("Completeness: not measured");
}

#[test]
fn a_function_is_as_large_as_its_reported_lines_and_only_the_products_count() {
    let data: String = LINES.iter().map(|(line, hits)| format!("DA:{line},{hits}\n")).collect();
    let idle = |path| format!("SF:{path}\nFN:1,idle\nFNDA:0,idle\nend_of_record\n");
    let report = format!(
        "SF:src/m.py\nFN:1,used\nFN:4,small\nFN:7,large\nFNDA:1,used\n{data}end_of_record\n\
         SF:src/stub.py\nDA:1,1\nend_of_record\n{}{}",
        idle("tests/a.py"),
        idle(".gap-loop/claims/s/p.sh")
    );
    let repo = reporting("a.info", &report);
    repo.write("tests/a.py", "").write("src/stub.py", "def stub():\n    ...\n");
    repo.edit(CONFIG, "coverage: {}", "coverage: {deferred: {'src/other.py::*': unused}}");
    let frontier = &repo.json(&["frontier"])["frontier"];
    let found = frontier["uncovered"].as_array().unwrap().iter();
    let found = found.map(|function| (function["lines"].as_u64().unwrap(), function["deferred"].is_null()));
    assert_eq!((frontier["functions"].as_u64(), Vec::from_iter(found)), (Some(3), vec![(3, true), (2, true)]));
}

#[test]
fn paths_count_from_the_suites_folder_or_from_where_the_reports_are_collected() {
    for (coverage, path) in [("coverage: {}", "m.py"), ("coverage: {collect: 'true'}", "src/m.py")] {
        let report = format!("SF:{path}\nFN:4,small\nFNDA:0,small\nend_of_record\n");
        let repo = reporting("a.info", &report);
        repo.write("src/report", &report).write("m.py", CODE).write("src/src/m.py", CODE);
        repo.edit(CONFIG, "s: {}\ncoverage: {}", &format!("s: {{workdir: src}}\n{coverage}"));
        assert_eq!(uncovered(&repo), ["src/m.py::small"], "{coverage}");
    }
}
