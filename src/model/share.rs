//! One job's part of a matrix of jobs.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// How much of a command's work one run does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Part {
    #[default]
    Whole,
    /// Its share, which it leaves in a file.
    Share(Share),
    /// All that is left once the shares are done.
    Rest,
}

/// One of several equal parts, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub number: usize,
    pub count: usize,
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(i, n)| Some((i.trim().parse().ok()?, n.trim().parse().ok()?)));
        match numbers {
            Some((number, count)) if (1..=count).contains(&number) && count <= Self::MOST => Ok(Self { number, count }),
            _ => Err(format!("give I/N, such as 2/4, with I from 1 to N and N at most {}", Self::MOST)),
        }
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl Share {
    /// GitHub's limit for one matrix.
    pub const MOST: usize = 256;

    pub fn all(count: usize) -> impl Iterator<Item = Self> {
        (1..=count).map(move |number| Self { number, count })
    }
}

impl Part {
    pub fn new(share: Option<Share>, is_rest: bool) -> Self {
        share.map_or(if is_rest { Self::Rest } else { Self::Whole }, Self::Share)
    }
}
