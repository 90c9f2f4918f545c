//! A preset's program is read for what it did, whatever its exit status. Here a script stands in for it.

use std::{env, fs, os::unix::fs::PermissionsExt};

use super::SETTINGS;
use crate::support::{Ran, Repo};

const WORKED: &str = r#"echo '{"type": "assistant"}'"#;

fn project() -> Repo {
    let repo = Repo::calc();
    repo.edit("calc.py", "// 3", "// 2")
        .append(SETTINGS, "agents: {main: {preset: claude}}\nlimits: {iterations: 1}\n");
    repo.baseline();
    repo
}

/// Runs with this script as `program`, on a PATH that has no real agent.
fn run_with(repo: &Repo, program: &str, script: &str, variables: &[(&str, &str)]) -> Ran {
    let bin = repo.outside().join("bin");
    fs::create_dir_all(&bin).unwrap();
    fs::write(bin.join(program), format!("#!/bin/bash\n{script}\n")).unwrap();
    fs::set_permissions(bin.join(program), fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = repo.command(&["run"]);
    let usual = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, path)| path).unwrap().to_owned();
    let others = env::split_paths(&usual).filter(|folder| !folder.join("claude").exists());
    command.env("PATH", env::join_paths([bin].into_iter().chain(others)).unwrap());
    command.envs([("ANTHROPIC_API_KEY", "dummy-key-for-tests"), ("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")]);
    command.envs(variables.iter().copied()).output().unwrap().into()
}

#[test]
fn an_outage_is_told_from_a_failed_fix() {
    let repo = project();
    run_with(&repo, "other", "", &[])
        .stops("STOP-ERROR")
        .says("its program is missing")
        .says("@anthropic-ai/claude-code@");
    for (status, why) in
        [(401, "its key is missing or was refused"), (429, "its quota is spent"), (529, "out of reach")]
    {
        let error =
            format!(r#"echo '{{"type": "result", "is_error": true, "api_error_status": {status}, "result": "No."}}'"#);
        run_with(&repo, "claude", &error, &[]).stops("STOP-ERROR").says(why);
    }
    run_with(&repo, "claude", "true", &[]).stops("STOP-ERROR").says("could not run");
    run_with(&repo, "claude", WORKED, &[]).stops("STOP-HITL").says("attempt 1").says("it changed nothing");
}

#[test]
fn on_a_runner_the_pinned_version_is_installed_without_the_key_and_audits_its_own_work_read_only() {
    let program = format!(
        r#"{WORKED}; sed -i 's/a - b/a + b/' calc.py
        [[ $GAP_LOOP_ROLE = sculptor || $* == *'--tools Read,Grep,Glob'* ]] || exit 1
        checks=$(sed -n 's/^- \[\([a-z0-9-]*\)\] .*/{{"id": "\1", "note": "Fine."}}/p' | paste -sd,)
        echo '{{"type": "result", "total_cost_usd": 0.25, "structured_output": {{"findings": [], "checks": ['"$checks"']}}}}'"#
    );
    let npm = format!(
        "[[ -z $ANTHROPIC_API_KEY && $* == *' @anthropic-ai/claude-code@2.'* ]] || exit 1
        mkdir -p node_modules/.bin; cd node_modules/.bin; cat >claude <<'END'\n#!/bin/bash\n{program}\nEND\nchmod +x claude"
    );
    run_with(&project(), "npm", &npm, &[("CI", "true")])
        .stops("STOP-DONE")
        .says("the audit by main found nothing")
        .says("$0.50");
}

#[test]
fn a_program_that_retries_until_it_is_ended_is_still_read_for_its_reason() {
    let repo = project();
    repo.edit(SETTINGS, "preset: claude", "preset: claude, timeout: 2").commit("Shorten the calls");
    let retries = r#"echo 'Attempt 1 failed with status 429' >&2; seq 5 >&2
        echo '{"type": "result", "is_error": true, "result": "Cancelled."}'; sleep 600"#;
    run_with(&repo, "claude", retries, &[]).stops("STOP-ERROR").says("its quota is spent");
}
