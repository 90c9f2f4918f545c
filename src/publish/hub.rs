//! One run's dealings with GitHub: who is who, and what went wrong.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
};

use super::marker::Marker;
use crate::github::{self, Client, types::User};

pub struct Hub {
    pub client: Client,
    writers: RefCell<HashMap<String, bool>>,
    person: OnceCell<Option<String>>,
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
        Self { client, writers: RefCell::default(), person: OnceCell::new(), troubles: RefCell::default() }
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
        let ours = author.is_bot() || (marker.by.as_ref() == Some(&author.login) && self.is_writer(author)?);
        Ok(ours.then_some(marker))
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
