//! The verdicts that follow from one matrix, and from two of the same tree.

use super::*;
use crate::{
    gate::flaky::absorb,
    model::matrix::{stem, test_matches},
};

fn standing(side: &Side) -> String {
    let standing = side.0.matrix.standing(side.a()).unwrap();
    format!("{} {}: {}", standing.verdict, standing.remaining, standing.detail)
}

fn flaky(matrix: &Matrix) -> String {
    Vec::from_iter(matrix.flaky()).join(" ")
}

#[test]
fn a_claim_on_tests_is_green_only_if_they_ran_and_passed() {
    for (cases, expected) in [
        ("-a +b1 +b2x ~b3 -c", "GREEN 0: 2 passing tests"),
        ("-b +b1 -b2 ?b3", "RED 3: 2 failing tests"),
        ("+b1 ?b2", "FLAKY 1: b2 changes its outcome between runs"),
        ("~b1", "SKIP 0: all of its tests are skipped"),
        ("+a +c", "BROKEN 0: no test in the report matches the claim"),
    ] {
        assert_eq!(standing(&side().claim("A open, tests: [b*, b1]").tests(cases)), expected);
    }
    assert_eq!(standing(&side().claim("A open, tests: b").unread("tests", Stale)), "STALE 1: ");
    assert_eq!(side().0.matrix.verdict(side().claim("A open, tests: b").a()), None);
    assert!(test_matches("a*[?]", "ab[?]") && !test_matches("a*[?]", "ab[c]"));
}

#[test]
fn the_tests_that_opened_a_gap_must_pass_before_it_is_green() {
    let with = |status, evidence: &str| {
        side().claim(&format!("A {status}, tests: c::*, evidence: ['{evidence}']")).tests("+c::a ~c::b")
    };
    let absent = standing(&with("open", "c::b"));
    assert_eq!(absent, "SKIP 0: failed before, and now does not run: c::b. After a rename, run `gap-loop baseline`");
    for green in [
        with("open", "c::a"),
        with("open", "a remark"),
        with("open", &format!("c::{}", Case::LOAD_ERROR)),
        with("closed", "c::b"),
        with("open", "c::t[1]").with_tests(|run| _ = run.unstable.insert("c::t".to_owned())),
    ] {
        assert_eq!(standing(&green), "GREEN 0: 1 passing test");
    }
}

#[test]
fn a_claim_on_findings_counts_its_own_rule_and_paths() {
    let with = |probe: &str| side().claim(&format!("A open, findings: {probe}")).findings("S:a R:b R:a Q:a R:a");
    assert_eq!(standing(&with("{rule: R}")), "RED 3: 3 findings");
    assert_eq!(standing(&with("{rule: R, paths: a}")), "RED 2: 2 findings");
    assert_eq!(standing(&with("{rule: S, paths: b}")), "GREEN 0: 0 findings");
}

#[test]
fn a_run_is_told_by_its_cause_and_its_last_words() {
    assert_eq!(Run::broken("exit 9", "").detail(), "exit 9");
    assert_eq!(Run::broken("exit 9", "a\nb\n\nc\n").detail(), "exit 9: b c");
    assert_eq!(standing(&side().claim("A open").probe("A", Green)), "GREEN 0: ");
}

#[test]
fn quarantine_marks_only_what_is_named_and_has_a_verdict() {
    let side = side().tests("-a +b").probe("A", Green).trap("A", "t", Green).probe("B", Red).probe("C", Broken);
    let mut matrix = side.0.matrix;
    matrix.quarantine(|id| ["a", "A", "C"].contains(&id));
    assert_eq!(flaky(&matrix), "A a");
    assert!(matrix.probes["A"].traps.is_empty());
}

#[test]
fn a_stem_drops_parameters_and_words_with_digits() {
    assert_eq!(["c1::at_0x1f_noon[2]", "run(3)"].map(stem), ["c1::at noon", "::run"]);
}

#[test]
fn a_rerun_marks_what_comes_out_differently() {
    let twice = |Side(mut first), Side(second)| {
        absorb(&mut first.matrix, second.matrix);
        first.matrix
    };
    let matrix = twice(
        side().tests("+a -b +c +t[1] -u[1] +v[1] -v[2]").probe("A", Red).probe("B", Red).harness(Red),
        side().tests("+a -b -c +t[2] +u[2] -v[1] -v[2]").probe("A", Red).probe("B", Green).harness(Green),
    );
    assert_eq!(flaky(&matrix), "B c u[1] v[1]");
    assert_eq!(Vec::from_iter(&matrix.measured("tests").unwrap().unstable), ["::t", "::u"]);
    assert_eq!(matrix.harnesses["cli"]["make"].verdict, Flaky);
    assert_eq!(twice(side().harness(Red), side().harness(Red)), side().harness(Red).0.matrix);
    let (read, unread) = (side().tests("+a"), side().unread("tests", Broken));
    assert_eq!(twice(read.clone(), unread.clone()), unread.0.matrix);
    assert_eq!(twice(unread.clone(), read), unread.0.matrix);
}
