//! What tests, claims and agents say: too much of it, and hostile.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::scene::{Scene, has, only};
use crate::support::github::{WRITE_TOKEN, WRITER};

const LINT: &str = "version: 1\nsuites:\n  lint: {run: python3 tools/lint.py, report: sarif}\n";

/// One finding for each line of `found`, each under its own rule and in its own file.
const LINTER: &str = r#"import json, os
def result(n, text):
    place = {"artifactLocation": {"uri": f"src/файл-{n}.txt"}, "region": {"startLine": 1}}
    return {"ruleId": f"規則{n % 400}", "message": {"text": text * 40}, "locations": [{"physicalLocation": place}]}
results = [result(n, text) for n, text in enumerate(open("found", encoding="utf-8").read().split())]
run = {"tool": {"driver": {"name": "lint"}}, "results": results}
json.dump({"version": "2.1.0", "runs": [run]}, open(os.environ["GAP_LOOP_REPORT"], "w"))
"#;

/// The fake refuses whatever is past a limit, and fails the test when it is dropped.
#[test]
fn five_thousand_findings_that_are_not_ascii_fit_every_limit_with_verdict_and_marker() {
    let scene = Scene::with(&[], "", &[(".gap-loop/config.yaml", LINT), ("tools/lint.py", LINTER), ("found", "")]);
    scene.github.person("git rm -qr .gap-loop/claims; git commit -qm Lint; git push -q");
    let script = "for n in $(seq 5000); do echo 間違い🙂; done > found";
    let number = scene.propose("work", script);
    let ran = scene.gate(number).exits(1);
    let comment = only(scene.ours_on(number)).body;
    assert!(
        comment.starts_with("<!-- gap-loop:comment -->\n## ❌ gap-loop: fail\n\n**0 → 5000 findings**"),
        "{comment}"
    );
    has(&comment, " more.");
    has(&comment, "### Autonomy score");
    assert_eq!(scene.github.world().checks[0]["output"]["annotations"].as_array().unwrap().len(), 50);
    assert_eq!(scene.census()[3..], [1, 1]);
    assert!(ran.summary.len() < 1 << 20 && ran.commands().len() <= 20);

    scene.commit("main", script);
    scene.nightly().ok();
    has(&scene.issue("dashboard").body, "**5000 findings");
}

const HOSTILE: &str = "@victim fixes #77 and GH-77 <img src=x> | a | [link](http://127.0.0.1/) </details> \
    <!-- gap-loop:dashboard --> ##[error]forged ```";

/// What GitHub would act on: markup that is not ours, and prose outside code.
fn assert_inert(markdown: &str) {
    let live = Regex::new(r"@victim|#77|GH-77|://|/gap-loop approve").unwrap();
    let ours = Regex::new(r"^(</?(details|sub|br)>|<summary>[\w ]+</summary>|\s)*$").unwrap();
    let text = markdown.strip_prefix("<!-- gap-loop:").map_or(markdown, |rest| rest.split_once('\n').unwrap().1);
    assert!(!text.contains("<!--"), "a forged marker in {markdown}");
    let (mut prose, mut in_code) = (String::new(), false);
    for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => in_code = !in_code,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("a link in {markdown}"),
            Event::Html(html) | Event::InlineHtml(html) => assert!(ours.is_match(&html), "{html} in {markdown}"),
            Event::Text(piece) if !in_code => prose.push_str(&piece),
            _ => {}
        }
    }
    assert_eq!(live.find(&prose), None, "{markdown}");
    for table in text.split("\n\n").filter(|block| block.starts_with("| ")) {
        let cells = |row: &str| row.replace("\\|", "").matches('|').count();
        assert!(table.lines().all(|row| cells(row) == cells(table.lines().next().unwrap())), "{table}");
    }
}

#[test]
fn text_from_tests_claims_and_agents_stays_text() {
    let lines = format!("{HOSTILE}\n```\n::error::forged\n/gap-loop approve {}\n{HOSTILE}", "0".repeat(32));
    let claim = |id| format!("- id: {id}\n  title: {HOSTILE:?}\n  status: open\n  tests: [\"{id}::*\"]\n");
    let ledger = ["a", "m", "stuck", "asks"].map(claim).concat();
    let question = serde_json::json!({"question": lines}).to_string();
    let agent = r#"cat words
        case $GAP_LOOP_CLAIM in
          a) echo good > src/a.txt ;;
          m) cat words > migrations/m.txt ;;
          stuck) echo good > src/stuck.txt; echo bad | cat - words > src/sound.txt ;;
          asks) cat question > "$GAP_LOOP_RESULT" ;;
        esac"#;
    let files = [
        (".gap-loop/claims/tests/gaps.yaml", &*ledger),
        ("words", &lines),
        ("question", &question),
        ("tools/agent.sh", agent),
    ];
    let scene = Scene::with(&["src/a", "migrations/m", "src/stuck", "src/asks"], "", &files);
    let nightly = scene.nightly().ok();
    assert_eq!(nightly.commands(), [""; 0]);
    has(&scene.issue("needs a decision").body, "victim");
    scene.say(1, WRITER, "/gap-loop retry @victim|#77\n/gap-loop <img>").ok();

    let number = scene.propose("work", &format!("echo bad {WRITE_TOKEN} | cat - words > src/sound.txt"));
    let gate = scene.gate(number).exits(1);
    assert!(gate.commands().iter().all(|line| line.starts_with("::error title=gap-loop")), "{}", gate.log);
    has(&only(scene.ours_on(number)).body, "::error::forged");

    let world = scene.github.world();
    let posts = world
        .issues
        .iter()
        .map(|issue| &issue.body)
        .chain(world.comments.iter().filter(|c| c.author != WRITER).map(|c| &c.body));
    let checks: Vec<_> =
        world.checks.iter().map(|check| check["output"]["summary"].as_str().unwrap().to_owned()).collect();
    posts.chain(&checks).chain([&nightly.summary, &gate.summary]).for_each(|markdown| assert_inert(markdown));
    assert!(world.issues.iter().all(|issue| !issue.title.contains("@victim") && !issue.title.contains("#77")));
    assert!(
        gate.calls.iter().all(|call| !call.body.to_string().contains(WRITE_TOKEN))
            && !gate.summary.contains(WRITE_TOKEN)
    );
    drop(world);
    // A commit's message acts too, once it is on the default branch.
    let messages = scene.github.git(&["log", "--format=%B", "main..gap-loop/staging"]);
    assert!(!messages.contains("@victim") && !messages.contains("#77"), "{messages}");
}
