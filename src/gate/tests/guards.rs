//! Which rules of the diff bind which author.

use super::*;
use crate::{
    gate::{Author, guards::review},
    model::approval::{Approvals, digest_of},
};

fn judge(base: &Side, author: Author, files: impl IntoIterator<Item = FileChange>) -> String {
    brief(&review(&changing(files), &base.0, &Matrix::default(), author, &Approvals::default()).0)
}

#[test]
fn each_author_is_bound_by_their_own_rules() {
    let base = configured("protect: [data]\nhard_paths: [db]\nsetup: sh prepare").claim("A open, probe: ../../../a.sh");
    let target = base.a();
    let [agent, arguing] = [false, true].map(|argued| Author::Agent { target, argued });
    let authors =
        [Author::Adopter, Author::Person, Author::Loop, Author::Fix { target }, Author::Machine, agent, arguing];
    let (hard, refused, asked) = ("hold hard-path", "fail protected-path", "hold protected-path");
    let (twice, both) = (&*format!("{refused}, {refused}"), &*format!("{refused}, {asked}"));
    let (protected, book) = (["", "", "", "", refused, refused, asked], ["", "", "", refused, refused, twice, both]);
    let (blemish, silenced, secret) = ("blemish suppression", "fail suppression", "fail secret");
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    for (path, text, expected) in [
        ("a.py", "x = 1", [""; 7]),
        ("db/1.sql", "x", ["", hard, hard, hard, hard, hard, hard]),
        (".github/a.yml", "x", ["", "", hard, hard, hard, hard, hard]),
        ("tests/a.py", "x", protected),
        ("data/a", "x", protected),
        ("a.sh", "x", protected),
        ("prepare", "x", protected),
        (".gap-loop/claims/cli/probes/b.sh", "x", ["", "", "", refused, refused, refused, asked]),
        (".gap-loop/config.yaml", "x", book),
        (".gap-loop/claims/cli/GAPS.md", "x", book),
        (".gap-loop/claims/new/gaps.draft.yaml", "x", book),
        ("a.py", "x  # noqa", [blemish, blemish, blemish, blemish, silenced, silenced, "hold suppression"]),
        ("a.py", &token, ["", "", "", secret, secret, secret, secret]),
    ] {
        assert_eq!(authors.map(|author| judge(&base, author, [file(path, "", text)])), expected, "{path}");
    }
}

#[test]
fn tests_may_differ_only_once_a_person_has_the_say() {
    let base = side().claim("A open");
    let may_differ = |paths: &[&str], argued, approved: &[&str]| {
        let mut approvals = Approvals::default();
        approved.iter().for_each(|path| approvals.approve(digest_of(&[file(path, "", "x").edit()])));
        let change = changing(paths.iter().map(|path| file(path, "", "x")));
        review(&change, &base.0, &Matrix::default(), Author::Agent { target: base.a(), argued }, &approvals).1
    };
    assert!(may_differ(&["tests/a"], true, &[]) && may_differ(&["tests/a"], false, &["tests/a"]));
    assert!(!may_differ(&["a"], true, &[]) && !may_differ(&["tests/a", "tests/b"], false, &["tests/a"]));
}

#[test]
fn a_linters_suppression_counts_unless_only_plain_tests_are_measured() {
    let counts = |base: &Side| !judge(base, Author::Person, [file("a.py", "", "x  # noqa")]).is_empty();
    let suite = |yaml: &str| configured(&format!("suites: {{cli: {{}}, tests: {{{yaml}}}}}"));
    assert!(!counts(&suite("run: t, report: junit").claim("A open, tests: a")));
    assert!(counts(&suite("run: t, report: junit").claim("A open")));
    for yaml in ["run: t, report: exit", "run: t --mypy, report: junit", "run: t, report: junit, harness: h"] {
        assert!(counts(&suite(yaml)), "{yaml}");
    }
}

#[test]
fn the_rules_see_what_the_base_reported() {
    let deleting = |base: &Side| judge(base, Author::Machine, [file("a.py", "a()\n", "")]);
    assert_eq!([deleting(&side()), deleting(&side().findings("unused:a.py"))], ["fail deleted-code", ""]);
}

#[test]
fn a_secret_may_move_but_not_bring_another() {
    let [old, new] = ["a1B2c3D4e", "f5G6h7I8j"].map(|nine| format!("ghp_{}\n", nine.repeat(4)));
    let key =
        format!("-----BEGIN RSA {0}-----\n{1}\n{1}\n-----END RSA {0}-----\n", "PRIVATE KEY", "MIIEo1wI".repeat(8));
    let lines = |added: &str| {
        let change = changing([file("a", &format!("x\n{old}"), "y\n"), file("b", "", &format!("x\n  {old}{added}"))]);
        let (tally, _) = review(&change, &side().0, &Matrix::default(), Author::Machine, &Approvals::default());
        Vec::from_iter(tally.worse.into_iter().map(|objection| objection.place.unwrap().to_string()))
    };
    assert_eq!(lines(""), [""; 0]);
    assert_eq!(lines(&new), ["b:3"]);
    assert_eq!(lines(&key), ["b"]);
}

#[test]
fn a_suites_own_folder_is_protected_wherever_it_is() {
    let base = configured("suites: {cli: {dir: checks}}");
    let helper = format!("{}/helper.sh", base.0.rules().suite_dir("cli"));
    assert_eq!(judge(&base, Author::Machine, [file(&helper, "", "x")]), "fail protected-path");
}
