//! From a goal in prose to claims: `claimify`, the prober, approval and splitting.

mod claimify;
mod probing;
mod sources;
mod whole;

use serde_json::Value;

use crate::support::Repo;

const CONFIG: &str = ".gap-loop/config.yaml";
const DRAFTS: &str = ".gap-loop/claims/spec/gaps.draft.yaml";
const LEDGER: &str = ".gap-loop/claims/spec/gaps.yaml";

/// For requirements such as "The file `a` must exist."
const NAME: &str = r#"brief=$(cat); name=$(grep -o -m1 'file `[a-z]*`' <<<"$brief" | cut -d'`' -f2)
stem=.gap-loop/claims/spec/probes/$GAP_LOOP_CLAIM
"#;
const PROBES: &str = r#"mkdir -p $stem.trap/twin; echo >$stem.trap/twin/other
echo "test -f \"\${TRAP_FIXTURE:-.}/$name\"" >$stem.sh
"#;
const MAKES: &str = "echo made >$name";

/// A project with an empty suite `spec`, and an agent for each of these roles.
fn staffed(settings: &str, scripts: &[(&str, &str)]) -> Repo {
    let repo = Repo::empty();
    repo.write(CONFIG, &format!("version: 1\nsuites:\n  spec: {{}}\n{settings}\n"));
    for (at, (role, script)) in scripts.iter().enumerate() {
        let (heading, path) = (if at == 0 { "agents:\n" } else { "" }, repo.outside().join(role));
        repo.append(CONFIG, &format!("{heading}  {role}: {{command: bash {}, roles: [{role}]}}\n", path.display()));
        repo.write(&format!("../{role}"), script);
    }
    repo.commit("Start");
    repo
}

/// One field of each draft in a report.
fn each<'a>(report: &'a Value, field: &str) -> Vec<&'a str> {
    let drafts = report["drafts"].as_array().unwrap_or_else(|| panic!("{report}"));
    drafts.iter().map(|draft| draft[field].as_str().unwrap_or_default()).collect()
}

fn id_of(report: &Value, words: &str) -> String {
    let at = each(report, "title").iter().position(|title| title.contains(words));
    each(report, "id")[at.unwrap_or_else(|| panic!("no {words} in {report}"))].to_owned()
}
