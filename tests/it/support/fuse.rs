//! A `git` that kills its caller at a chosen call.

use std::{env, fs, os::unix::fs::PermissionsExt};

use tempfile::TempDir;

const SCRIPT: &str = r#"#!/bin/sh
read -r left <"${0%/*}/left"
echo $((left - 1)) >"${0%/*}/left"
[ "$left" != 0 ] && [ ! -e "${0%/*}/sign" ] || kill -9 $PPID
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
        fs::write(self.0.path().join("left"), format!("{calls}\n")).unwrap();
        format!("{}:{}", self.0.path().display(), env::var("PATH").unwrap())
    }
}
