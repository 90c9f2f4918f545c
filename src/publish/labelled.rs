//! Issues that a writer has labelled for gap-loop, as a source of drafts.

use super::{Hub, Threads, threads::LABEL};
use crate::github::{Result, types::Issue};

impl Threads {
    /// Oldest first. An issue form or a triager can put the label on too, and that counts for nothing.
    pub fn labelled_by_writers(&self, hub: &Hub) -> Result<Vec<&Issue>> {
        let mut found = Vec::new();
        for issue in &self.labelled {
            if hub.client.labeller(issue.number, LABEL)?.map(|user| hub.is_writer(&user)).transpose()? == Some(true) {
                found.push(issue);
            }
        }
        Ok(found)
    }
}
