//! The pull request from the staging branch.

use super::{
    Post,
    escape::{code, inert, text},
    page::{Page, Room, table},
};
use crate::{
    model::{
        report::{Fix, Report},
        text::count,
    },
    render::headline::{headline, measurements},
};

/// `auto_merge` is the reason for which auto-merge is authorized, when it is.
pub fn post(report: &Report, auto_merge: Option<&str>) -> Post {
    let mut page = Page::default();
    page.push(format!("**{}**", headline(report)));
    if report.fixes.is_empty() {
        page.push("No fix is staged. The branch holds changes to the ledger, or a person's commits.");
    } else {
        page.push(
            "Each fix is one commit, and passed the gate on a clean checkout. \
             Its command measures it again on your machine.",
        );
    }
    let row = |fix: &Fix| {
        // GitHub links a bare commit id.
        let commit = if fix.commit.as_str().bytes().all(|b| b.is_ascii_hexdigit()) { fix.commit.short() } else { "" };
        let replay = code(format!("gap-loop replay {}", fix.claim));
        [commit.to_owned(), text(&fix.title, 120), text(&fix.evidence, 200), text(&fix.by, 60), replay]
    };
    let room = Room { items: 300, bytes: 55_000 };
    page.push(table(["Commit", "Fix", "Evidence", "By", "Replay"], report.fixes.iter().map(row), room));
    if let Some(reason) = auto_merge {
        page.push(format!("Auto-merge is authorized while the score is at its threshold: {}", text(reason, 300)));
    }
    page.push(
        "- **Merge** it in any way, or push to the branch: gap-loop keeps your commits.\n\
         - **Take one fix off** with a comment: `/gap-loop drop CLAIM`.\n\
         - **Close** it to decline all of them. They are not offered again.",
    );
    let title = match report.fixes.len() {
        0 => "gap-loop: update the ledger".to_owned(),
        fixes => format!("gap-loop: {}, {}", count(fixes, "fix"), measurements(report).join(", ")),
    };
    Post { title: inert(&title, 200), body: page.finish() }
}

pub const EMPTIED: &str = "Nothing is left on the staging branch, so gap-loop closed this pull request.\n";
