//! Claims against their base's.

use super::*;

const REGRESSED: &str = "fail claim-regressed, doubt A";

fn scripted(entry: &str, verdict: Verdict) -> Side {
    side().claim(&format!("A {entry}")).probe("A", verdict)
}

#[test]
fn each_change_of_a_scripts_verdict_has_one_consequence() {
    for (entry, before, after, expected) in [
        ("closed", Green, Green, ""),
        ("closed", Green, Red, REGRESSED),
        ("closed", Broken, Red, REGRESSED),
        ("closed", Red, Red, "inherit claim-regressed"),
        ("closed", Green, Flaky, ""),
        ("open", Red, Red, ""),
        ("open", Broken, Red, ""),
        ("open", Green, Red, REGRESSED),
        ("open", Red, Green, "hope A"),
        ("open", Broken, Green, ""),
        ("open", Red, Broken, "fail broken"),
        ("open", Red, Stale, "fail stale"),
        ("open", Red, Skip, "fail skipped"),
        ("open", Skip, Broken, "fail broken"),
        ("open", Broken, Broken, "inherit broken"),
        ("open, oracle_waiver: why", Red, Skip, "owe viability 12"),
        ("open, oracle_waiver: why", Skip, Skip, ""),
        ("open, oracle_waiver: why", Skip, Broken, "fail broken"),
        ("retired", Green, Broken, ""),
    ] {
        let tally = compare(&scripted(entry, before), &scripted(entry, after));
        assert_eq!(brief(&tally), expected, "{entry}: {before} to {after}");
    }
    assert_eq!(brief(&alone(&scripted("closed", Red))), REGRESSED);
    assert_eq!(brief(&alone(&scripted("open", Red))), "");
}

#[test]
fn a_claim_that_the_change_closes_has_not_regressed() {
    assert_eq!(brief(&compare(&scripted("open", Red), &scripted("closed", Red))), "");
    assert_eq!(brief(&compare(&side(), &scripted("closed", Red))), "");
}

#[test]
fn a_machine_cannot_hide_behind_a_waiver() {
    let waived = |verdict| scripted("open, oracle_waiver: why", verdict);
    assert_eq!(brief(&strictly(&waived(Red), &waived(Skip))), "fail skipped");
    assert_eq!(brief(&strictly(&waived(Skip), &waived(Skip))), "");
}

#[test]
fn no_trap_may_stop_being_red() {
    let trapped = |one, two| scripted("closed", Green).trap("A", "one", one).trap("A", "two", two);
    assert_eq!(brief(&compare(&trapped(Red, Red), &trapped(Red, Red))), "");
    assert_eq!(brief(&compare(&trapped(Red, Red), &trapped(Red, Broken))), "fail trap-escaped");
    assert_eq!(brief(&compare(&trapped(Green, Red), &trapped(Green, Red))), "inherit trap-escaped");
    assert_eq!(brief(&compare(&trapped(Green, Red), &trapped(Red, Green))), "fail trap-escaped");
}

#[test]
fn a_claim_on_a_report_is_named_once() {
    let tests = |entry: &str, cases| side().claim(&format!("A {entry}, tests: a*")).tests(cases);
    assert_eq!(brief(&compare(&tests("closed", "+a"), &tests("closed", "-a"))), "fail test-regressed, doubt tests");
    assert_eq!(brief(&compare(&tests("open", "+a"), &tests("open", "+a -a2"))), "");
    let lint = |found| side().claim("A closed, findings: {rule: R}").findings(found);
    assert_eq!(brief(&compare(&lint(""), &lint("R:a"))), "fail findings-rose, fail claim-regressed");
    assert_eq!(brief(&compare(&lint("R:a"), &lint("R:a"))), "inherit claim-regressed");
}

#[test]
fn a_claim_whose_tests_do_not_run_blocks_unless_it_is_waived_or_set_aside() {
    for (entry, cases, expected) in [
        ("open", "+b", "fail broken"),
        ("closed", "~a", "fail skipped"),
        ("open, oracle_waiver: why", "~a", ""),
        ("open, oracle_waiver: why", "+b", "fail broken"),
        ("deferred", "+b", ""),
    ] {
        assert_eq!(brief(&alone(&side().claim(&format!("A {entry}, tests: a")).tests(cases))), expected, "{entry}");
    }
    let naming = |pattern| side().claim(&format!("A open, tests: {pattern}")).tests("+b");
    assert_eq!(brief(&compare(&naming("a"), &naming("a"))), "inherit broken");
    assert_eq!(brief(&compare(&naming("b"), &naming("a"))), "fail broken");
    assert_eq!(brief(&compare(&naming("a").tests("-a"), &naming("a").tests("+a2"))), "");
    assert_eq!(brief(&compare(&naming("c").tests("-c +b"), &naming("a").tests("+c +b"))), "fail broken, hope tests");
    assert_eq!(brief(&alone(&naming("a").unread("tests", Broken))), "fail broken");
}
