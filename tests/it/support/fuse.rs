//! A `git` that kills its caller at a chosen call.

use std::{env, fs, os::unix::fs::PermissionsExt};

use tempfile::TempDir;

/// Two calls may run at once, and only one may kill: the other's parent is by then some other process.
const SCRIPT: &str = r#"#!/bin/sh
here=${0%/*}
read -r most <"$here/most"
echo >>"$here/calls"
if [ -e "$here/sign" ] || { [ "$most" -ge 0 ] && [ "$(wc -l <"$here/calls")" -gt "$most" ]; }; then
    mkdir "$here/blown" 2>/dev/null && kill -9 $PPID
fi
PATH=${PATH#*:} exec git "$@"
"#;

pub struct Fuse(TempDir);

impl Default for Fuse {
    fn default() -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("git"), SCRIPT).unwrap();
        fs::set_permissions(folder.path().join("git"), fs::Permissions::from_mode(0o755)).unwrap();
        Self(folder)
    }
}

impl Fuse {
    /// A `PATH` on which git kills as soon as the file exists.
    pub fn once_there_is(&self, file: &std::path::Path) -> String {
        std::os::unix::fs::symlink(file, self.0.path().join("sign")).unwrap();
        self.lit(-1)
    }

    /// A `PATH` on which git lets so many calls pass. With a negative number it lets all pass.
    pub fn lit(&self, calls: i32) -> String {
        fs::write(self.0.path().join("most"), format!("{calls}\n")).unwrap();
        fs::write(self.0.path().join("calls"), "").unwrap();
        _ = fs::remove_dir(self.0.path().join("blown"));
        format!("{}:{}", self.0.path().display(), env::var("PATH").unwrap())
    }
}
