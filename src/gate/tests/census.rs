//! Tests against their base's.

use super::*;

const REGRESSED: &str = "fail test-regressed, doubt tests";
const UNCLAIMED: &str = "fail unclaimed-failure, doubt tests";
const LOST: &str = "hold tests-lost, doubt tests";
const CENSUS: &str = "fail census, doubt tests";

/// An open claim covers the tests whose names start with `k`.
fn ran(cases: &str) -> Side {
    side().claim("A open, tests: k*").tests(&format!("-k {cases}"))
}

#[test]
fn each_change_of_outcome_has_one_consequence_for_a_person_and_one_for_a_machine() {
    let both = |all| (all, all);
    for (before, after, expected) in [
        ("+a ~b", "+a ~b", both("")),
        ("+a", "-a", both(REGRESSED)),
        ("+k1", "-k1", both(REGRESSED)),
        ("+a +a", "+a -a", both(REGRESSED)),
        ("+a", "+a -a", both(UNCLAIMED)),
        ("", "-a", both(UNCLAIMED)),
        ("~a", "-a", both(UNCLAIMED)),
        ("", "-k1", both("")),
        ("-a", "-a", both("inherit unclaimed-failure")),
        ("-a", "+a", both("hope tests")),
        ("~a", "+a", both("")),
        ("?a", "-a", both("")),
        ("+a", "?a", both("")),
        ("?a +a", "?a -a", both("")),
        ("+a", "", (LOST, CENSUS)),
        ("-a", "", (LOST, CENSUS)),
        ("+a +a", "+a", (LOST, CENSUS)),
        ("+a", "~a", (LOST, CENSUS)),
        ("-a", "~a", (LOST, CENSUS)),
        ("~a", "", ("", CENSUS)),
        ("+a ~a", "+a", ("", CENSUS)),
        ("+a", "+b", ("", CENSUS)),
        ("+a ~a", "~a +b", ("", CENSUS)),
        ("+a", "~a +b", (LOST, CENSUS)),
        ("+a +b", "+c", (LOST, CENSUS)),
        ("+a -b", "+b", ("hold tests-lost, doubt tests, hope tests", "fail census, doubt tests, hope tests")),
        ("+d_(line_1)", "+d_(line_2)", both("")),
    ] {
        let (base, head) = (ran(before), ran(after));
        let found = [compare(&base, &head), strictly(&base, &head)].map(|tally| brief(&tally));
        assert_eq!((&*found[0], &*found[1]), expected, "{before} to {after}");
    }
}

#[test]
fn a_person_may_rename_a_failing_test_but_not_trade_a_passing_one_for_it() {
    for (before, after, expected) in [
        ("-k1", "-k2", ""),
        ("-k1 +a", "-k2 +b", ""),
        ("+a", "-k2", LOST),
        ("-k1 -k2", "-k3", LOST),
        ("-k1 +a", "-k2 -k3", LOST),
        ("-k1 +a", "~k1 -k2", LOST),
    ] {
        assert_eq!(brief(&compare(&ran(before), &ran(after))), expected, "{before} to {after}");
    }
    assert_eq!(brief(&strictly(&ran("-k1"), &ran("-k2"))), CENSUS);
}

#[test]
fn an_open_claim_does_not_excuse_a_file_that_stops_loading() {
    let broken = compare(&ran("+k1"), &ran("-k! +new"));
    assert_eq!(brief(&broken), REGRESSED);
    assert_eq!(broken.worse[0].claim, Some(ClaimId::new("A")));
    assert_eq!(brief(&compare(&ran("+k1"), &ran("+k1 -k!"))), "");
    assert_eq!(brief(&compare(&ran("+k1"), &ran("+new -k2"))), "");
}

#[test]
fn a_file_that_loads_again_loses_no_test_and_is_a_gain_once_a_test_passes() {
    assert_eq!(brief(&strictly(&ran("-k!"), &ran("+k1"))), "hope tests");
    assert_eq!(brief(&strictly(&ran("-k!"), &ran("-k1"))), "");
}

#[test]
fn the_messages_count_and_name_the_tests() {
    let tally = compare(&ran("-a -b -c +d ~e"), &ran("+a +a +b +c +e +f +g"));
    assert_eq!(tally.better, ["tests: 3 failing tests now passing", "tests: 3 new passing tests"]);
    assert_eq!(compare(&ran("+a"), &ran("+b")).better, [""; 0]);
    let tally = compare(&ran("+a +b +c"), &ran("~c +d"));
    assert_eq!(tally.holds[0].message, "suite tests runs 2 tests fewer: a (gone), b (gone), c (skipped)");
    assert_eq!(tally.holds[0].edits.len(), 3);
    assert_eq!(compare(&ran("+a +a"), &ran("+a -a")).worse[0].output, "-a");
}

#[test]
fn an_exit_status_that_starts_to_hide_failures_is_tampering() {
    let lying = |cases| side().tests(cases).with_tests(|run| run.exited_ok = true);
    let hides = |tally: Tally| brief(&tally).contains("exit-disagrees");
    assert!(hides(strictly(&side().tests("-a"), &lying("-a"))));
    assert!(!hides(strictly(&lying("-a"), &lying("-a"))));
    assert!(!hides(strictly(&side().tests("-a"), &lying("+a"))));
    assert!(!hides(compare(&side().tests("-a"), &lying("-a"))));
}

#[test]
fn any_claim_that_expects_a_failure_covers_it() {
    for (first, second, expected) in [
        ("closed", "open", "fail claim-regressed, doubt tests"),
        ("deferred", "closed", "fail claim-regressed, doubt tests"),
        ("accepted", "retired", ""),
        ("closed", "retired", UNCLAIMED),
    ] {
        let head = side().claim(&format!("A {first}, tests: a")).claim(&format!("B {second}, tests: a")).tests("-a");
        assert_eq!(brief(&alone(&head)), expected, "{first} and {second}");
    }
}

#[test]
fn tests_follow_each_spelling_of_a_renamed_file() {
    for (old, new, before, after) in [
        ("t/a.js", "u/b.js", "t/a.js::x", "u/b.js::x"),
        ("t/a.py", "u/b.py", "t.a::x", "u.b::x"),
        ("src/p/a.rs", "src/q/b/mod.rs", "p::a::x", "q::b::x"),
        ("t/a.rs", "t/b.rs", "a::x", "b::x"),
        ("p/a.go", "q/a.go", "m/p::x", "m/q::x"),
    ] {
        let (base, head) = (ran(&format!("+{before}")), ran(&format!("-{after}")));
        assert_eq!(brief(&across(&renaming(old, new), &base, &head)), REGRESSED, "{old}");
    }
    // A name that still exists has not moved, and an empty spelling matches nothing.
    assert_eq!(
        brief(&across(&renaming("a.py", "b.py"), &ran("+a -b"), &ran("-a +b"))),
        format!("{REGRESSED}, hope tests")
    );
    assert_eq!(brief(&across(&renaming("a.py", "k/a.py"), &ran("+x"), &ran("-kxk"))), LOST);
}

#[test]
fn tests_with_unstable_names_are_counted_and_others_still_named() {
    let unstable = |cases| ran(cases).with_tests(|run| _ = run.unstable.insert("c::t".to_owned()));
    assert_eq!(brief(&strictly(&ran("+c::t[1]"), &unstable("+c::t[2]"))), "");
    assert_eq!(brief(&strictly(&unstable("+c::t[1] +c::t[2]"), &ran("+c::t[3]"))), CENSUS);
    assert_eq!(brief(&strictly(&ran("+c::u[1]"), &unstable("+c::u[2]"))), CENSUS);
}

#[test]
fn a_suite_that_turns_from_tests_to_findings_loses_its_tests() {
    let head = side().suite("tests", side().findings("").0.matrix.suites["lint"].clone());
    assert_eq!(brief(&compare(&side().tests("+a"), &head)), LOST);
    assert_eq!(brief(&compare(&head, &side().tests("-a"))), UNCLAIMED);
}

#[test]
fn an_objection_points_at_its_test() {
    let place = Some(Place { path: "a.py".to_owned(), line: Some(3) });
    let case = Case { id: "a".to_owned(), outcome: Outcome::Failed, place: place.clone(), message: String::new() };
    let head = side().suite("tests", SuiteRun::Read(Measured::new(Reading::Tests(vec![case]), false)));
    assert_eq!(alone(&head).worse[0].place, place);
}
