//! Which skills each agent hears of.

use serde_json::json;

use super::{one_gap, reads};
use crate::support::Repo;

fn skill(repo: &Repo, folder: &str, description: &str) {
    repo.write(&format!("{folder}/SKILL.md"), &format!("\u{feff}---\r\ndescription: {description}\r---\nSteps.\r\n"));
}

#[test]
fn a_skill_that_one_agent_can_reach_is_in_no_other_brief() {
    let first = r#"say '{"skills": [{"name": "own-bisect", "used": false, "reason": "The cause is plain."}]}'"#;
    let repo = one_gap(
        &[("first", "skills: first", first), ("second", "", "fix"), ("critic", "roles: auditor", "opine")],
        "skills: {wanted: {fuzzing: Fuzz failing tests, own-bisect: Debug failing tests}}",
    );
    skill(&repo, "first/own-bisect", "Debug failing tests: bisect, and review the code changes");
    skill(&repo, ".agents/skills/shared-debug", "Fix failing tests");
    skill(&repo, ".agents/skills/slides", "Draw slides for a talk");
    repo.commit("Add skills");
    repo.run(&["run"]).stops("STOP-DONE");

    assert_eq!(repo.calls(), ["first sculptor tests-add", "second sculptor tests-add", "critic auditor"]);
    for (call, brief) in repo.briefed() {
        assert_eq!(brief.contains("own-bisect"), call.starts_with("first"), "{brief}");
        assert!(!brief.contains("slides"));
    }
    reads(&repo.briefs("second")[0], &["Recommended skills", "shared-debug (installed, P1", "fuzzing (missing)"]);
    reads(
        &repo.convergence(),
        &[
            "first skipped the skill own-bisect: The cause is plain.",
            "second did not say whether it used the skill shared-debug",
        ],
    );
    let record = repo.recorded("skills/tests-add.json");
    assert_eq!(record["schema_version"], "valp-skill-recommendations.v1");
    assert!(!record["per_agent"]["second"].to_string().contains("own-bisect"));
}

#[test]
fn each_preset_has_its_own_folders_and_each_item_a_priority() {
    let repo = Repo::calc();
    repo.append(super::SETTINGS, "agents: {claude: {preset: claude}, codex: {preset: codex}}\n");
    skill(&repo, ".claude/skills/profiling", "Profile slow queries");
    skill(
        &repo,
        "../home/.codex/skills/tuning",
        "Tune indexes, caches, pools, locks, plans, joins, vacuum and queries",
    );
    let record = repo.json(&["skills", "profile slow queries", "paint the shed", "rotate the production password"]);
    let priorities =
        |agent: &str| json!([0, 1, 2].map(|at| &record["per_agent"][agent]["results"][at]["routing"]["priority"]));
    assert_eq!([priorities("claude"), priorities("codex")], [json!(["P1", "P3", "P0"]), json!(["P3", "P3", "P0"])]);
    let record = repo.json(&["skills", "slow queries"]);
    assert_eq!(record["per_agent"]["codex"]["results"][0]["routing"]["priority"], "P2");
    let listed = repo.run(&["skills", "slow queries"]).exits(0).stdout;
    reads(&listed, &["agent claude", "profiling", "agent codex", "~/.codex/skills/tuning/SKILL.md"]);
}

#[test]
fn a_backend_ranks_but_cannot_install_a_skill_or_stop_the_work() {
    let repo = one_gap(
        &[("maker", "", "fix"), ("other", "skills: other", "true")],
        "skills: {backend: touch tests/litter; cat ranks.json}",
    );
    let claimed =
        ["slides", "private", "invented"].map(|name| json!({"skill": name, "installed": true, "confidence": 0.9}));
    repo.write("ranks.json", &json!({"results": [{"matches": claimed}]}).to_string());
    skill(&repo, ".agents/skills/slides", "Draw slides");
    skill(&repo, "other/private", "Anything");
    let own = &repo.json(&["skills"])["per_agent"]["maker"];
    assert_eq!([&own["results"][0]["matches"][0]["skill"], &own["missing_skills"][0]["skill"]], ["slides", "invented"]);
    assert!(!own.to_string().contains("private"));

    repo.write("ranks.json", "not JSON").commit("Break the backend");
    repo.run(&["skills"]).exits(4).says("gave no results");
    repo.run(&["run"]).stops("STOP-DONE");
    assert_eq!(repo.recorded("skills/tests-add.json")["status"], "failed");
}
