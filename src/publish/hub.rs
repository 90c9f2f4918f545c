//! One run's dealings with GitHub: who is who, and what went wrong.

use std::{
    cell::{OnceCell, RefCell},
    collections::{HashMap, HashSet},
};

use super::marker::Marker;
use crate::github::{
    self, Client,
    types::{Issue, User},
};

pub struct Hub {
    pub client: Client,
    writers: RefCell<HashMap<String, bool>>,
    person: OnceCell<Option<String>>,
    /// Bots that are known to have been gap-loop. On a public repository, anyone's App can comment.
    bots: RefCell<HashSet<String>>,
    viewer: OnceCell<String>,
    troubles: RefCell<Vec<Trouble>>,
}

/// Something that was not written. The rest goes on without it.
#[derive(PartialEq)]
pub struct Trouble {
    pub message: String,
    /// False when nothing is missing that matters.
    pub fails: bool,
}

impl Hub {
    pub fn new(client: Client) -> Self {
        let bots = RefCell::new(["github-actions[bot]".to_owned()].into());
        let (writers, person, viewer, troubles) = Default::default();
        Self { client, writers, person, bots, viewer, troubles }
    }

    pub fn is_writer(&self, user: &User) -> github::Result<bool> {
        if user.is_bot() || user.login.is_empty() {
            return Ok(false);
        }
        if !self.writers.borrow().contains_key(&user.login) {
            self.writers.borrow_mut().insert(user.login.clone(), self.client.can_write(&user.login)?);
        }
        Ok(self.writers.borrow()[&user.login])
    }

    /// The marker of a body that gap-loop wrote, with this token or an earlier one.
    pub(super) fn marker_of(&self, author: &User, body: &str) -> github::Result<Option<Marker>> {
        let Some((marker, _)) = Marker::split(body) else { return Ok(None) };
        let ours = match author.is_bot() {
            true => self.is_our_bot(author)?,
            false => marker.by.as_ref() == Some(&author.login) && self.is_writer(author)?,
        };
        Ok(ours.then_some(marker))
    }

    /// Only an App that the repository has installed can label its issue.
    pub(super) fn trust_author_of_labelled(&self, issue: &Issue) {
        if issue.user.is_bot() && Marker::split(&issue.body).is_some() {
            self.bots.borrow_mut().insert(issue.user.login.clone());
        }
    }

    fn is_our_bot(&self, bot: &User) -> github::Result<bool> {
        if self.bots.borrow().contains(&bot.login) {
            return Ok(true);
        }
        if self.viewer.get().is_none() {
            let _ = self.viewer.set(self.client.viewer()?);
        }
        Ok(self.viewer.get() == Some(&bot.login))
    }

    /// The marker for something new.
    pub(super) fn new_marker(&self, key: &str) -> github::Result<Marker> {
        if self.person.get().is_none() {
            let _ = self.person.set(self.client.person()?);
        }
        Ok(Marker { by: self.person.get().cloned().flatten(), ..Marker::new(key) })
    }

    /// Notes a failure, so that what does not depend on it can still be done.
    pub fn attempt<T>(&self, result: Result<T, impl Into<anyhow::Error>>) -> Option<T> {
        result.map_err(|error| self.note(format!("{:#}", error.into()), true)).ok()
    }

    pub fn warn(&self, message: impl ToString) {
        self.note(message.to_string(), false);
    }

    pub fn troubles(&self) -> Vec<Trouble> {
        self.troubles.take()
    }

    fn note(&self, message: String, fails: bool) {
        let (trouble, mut troubles) = (Trouble { message, fails }, self.troubles.borrow_mut());
        if !troubles.contains(&trouble) {
            troubles.push(trouble);
        }
    }
}
