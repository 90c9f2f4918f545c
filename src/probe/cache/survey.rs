//! What is outside the tree at one moment. Each part is looked at once, whichever bench asks.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
};

use super::{
    stamp::{Own, Stamp},
    tools::is_program,
};
use crate::{
    host::{environment::Variables, process},
    model::ids::Digest,
    probe::{locked, site::Site},
};

/// A named folder with more files than this is not looked at, and what names it is not kept.
const MOST_FILES: usize = 100_000;

pub struct Survey {
    /// How many jobs had run when it began.
    moment: usize,
    own: Own,
    tools: Mutex<HashMap<Variables, Digest>>,
    folders: Mutex<HashMap<PathBuf, Digest>>,
    named: Mutex<HashMap<PathBuf, Option<Digest>>>,
}

impl Survey {
    /// The last survey serves until a job has run. So a gate that knows its base looks once for both sides.
    pub fn now(site: &Site) -> Arc<Self> {
        static LAST: Mutex<Option<Arc<Survey>>> = Mutex::new(None);
        let (mut last, moment, own) = (locked(&LAST), process::jobs_ended(), site.code_folders());
        last.take_if(|last| last.moment != moment || last.own.folders != own);
        let new = || Self {
            moment,
            own: Own::new(own),
            tools: Mutex::default(),
            folders: Mutex::default(),
            named: Mutex::default(),
        };
        last.get_or_insert_with(|| Arc::new(new())).clone()
    }

    /// The programs that these variables lead to, and what they load.
    pub fn tools(&self, variables: &Variables) -> Digest {
        let take = || {
            let [mut programs, mut libraries] = [(); 2].map(|()| Stamp::new(&self.own, usize::MAX));
            thread::scope(|scope| {
                scope.spawn(|| programs.programs(variables));
                libraries.libraries(variables);
            });
            Digest::of([programs.digest().as_str(), libraries.digest().as_str()])
        };
        locked(&self.tools).entry(variables.clone()).or_insert_with(take).clone()
    }

    /// Something that was installed, however large.
    pub fn installed(&self, path: &Path) -> Digest {
        let take = || {
            let mut stamp = Stamp::new(&self.own, usize::MAX);
            stamp.all(path);
            stamp.digest()
        };
        // In a site it may lead to the tree's own files, which a checkout changes.
        if path.starts_with(&self.own.folders[1]) {
            return take();
        }
        locked(&self.folders).entry(path.to_owned()).or_insert_with(take).clone()
    }

    /// A path that a check names, and what it loads if it is a program. Nothing if that is too much.
    pub fn named(&self, path: &Path) -> Option<Digest> {
        let take = || {
            let mut stamp = Stamp::new(&self.own, MOST_FILES);
            stamp.all(path);
            if is_program(path) {
                let real = path.canonicalize().ok().filter(|real| real.parent() != path.parent());
                let programs = [Some(path), real.as_deref()].into_iter().flatten();
                programs.filter_map(|program| program.parent()?.parent()).for_each(|root| stamp.installation(root));
            }
            stamp.finish()
        };
        locked(&self.named).entry(path.to_owned()).or_insert_with(take).clone()
    }
}
