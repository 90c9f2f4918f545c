//! The fake's repository, served by `git http-backend`.

use std::{
    fs,
    io::{Seek, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use axum::{
    body::Body,
    http::{request::Parts, response::Response},
};

use super::{REPOSITORY, WRITER, world::Token};

const HOOK: &str = r#"#!/bin/sh
[ "$WORKFLOWS" = refused ] || exit 0
while read -r old new ref; do
  if [ "$ref" = refs/heads/gap-loop/staging ] && ! git diff --quiet "main...$new" -- .github/workflows; then
    echo 'refusing to allow a GitHub App to create or update workflow without `workflows` permission'
    exit 1
  fi
done
"#;

/// A command that none of the machine's own settings reach.
fn bare_command(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), WRITER).env(format!("GIT_{role}_EMAIL"), "writer@example.com");
    }
    command
}

pub fn run(folder: &Path, args: &[&str]) -> Option<String> {
    let output = bare_command("git", folder).args(args).output().unwrap();
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

/// Runs a script as a person, and gives what it printed.
pub fn shell(folder: &Path, script: &str) -> String {
    let output = bare_command("bash", folder).args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

pub fn host(source: &Path, root: &Path) -> PathBuf {
    let bare = root.join(format!("{REPOSITORY}.git"));
    run(root, &["clone", "-q", "--bare", "--template=", source.to_str().unwrap(), bare.to_str().unwrap()]).unwrap();
    let mut config = fs::OpenOptions::new().append(true).open(bare.join("config")).unwrap();
    config
        .write_all(b"[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n[receive]\nautogc = false\n")
        .unwrap();
    fs::create_dir_all(bare.join("hooks")).unwrap();
    fs::write(bare.join("hooks/pre-receive"), HOOK).unwrap();
    fs::set_permissions(bare.join("hooks/pre-receive"), fs::Permissions::from_mode(0o755)).unwrap();
    bare
}

pub fn serve(bare: &Path, request: &Parts, body: &[u8], token: Option<&Token>) -> Response<Body> {
    let refuse = |status: u16, why: &'static str| {
        let head = Response::builder().status(status).header("www-authenticate", "Basic realm=\"GitHub\"");
        head.header("content-type", "text/plain").body(why.into()).unwrap()
    };
    let Some(token) = token else { return refuse(401, "Invalid username or token.") };
    if request.uri.to_string().contains("git-receive-pack") && !token.writes.contains(&"contents") {
        return refuse(403, "Write access to repository not granted.");
    }
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(body).and_then(|()| input.rewind()).unwrap();
    let header = |name| request.headers.get(name).map_or("", |value| value.to_str().unwrap());
    let variables = [
        ("GIT_PROJECT_ROOT", bare.ancestors().nth(2).unwrap().to_str().unwrap()),
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "token"),
        ("REQUEST_METHOD", request.method.as_str()),
        ("PATH_INFO", request.uri.path()),
        ("QUERY_STRING", request.uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("GIT_PROTOCOL", header("git-protocol")),
        ("WORKFLOWS", if token.writes.contains(&"workflows") { "allowed" } else { "refused" }),
    ];
    let output = bare_command("git", bare).arg("http-backend").envs(variables).stdin(input).output().unwrap().stdout;
    let end = output.windows(4).position(|window| window == b"\r\n\r\n").unwrap();
    let mut response = Response::builder();
    for (name, value) in std::str::from_utf8(&output[..end]).unwrap().lines().filter_map(|line| line.split_once(": ")) {
        response = if name == "Status" { response.status(&value[..3]) } else { response.header(name, value) };
    }
    response.body(output[end + 4..].to_vec().into()).unwrap()
}
