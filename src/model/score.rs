//! The autonomy score: how far the work on a branch can be trusted without a person.
//!
//! It is derived from debts alone. The weights are policy, not calibration.

use std::{cmp::Reverse, collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{claim::Severity, ids::ClaimId};

/// The debt at which the score is one half.
const HALFWAY: f64 = 40.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Dimension {
    Viability,
    Evidence,
    Security,
    Usability,
    ConvergenceQuality,
    ResidualRisk,
}

impl Dimension {
    pub const ALL: [Self; 6] = [
        Self::Viability,
        Self::Evidence,
        Self::Security,
        Self::Usability,
        Self::ConvergenceQuality,
        Self::ResidualRisk,
    ];
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Viability => "viability",
            Self::Evidence => "evidence",
            Self::Security => "security",
            Self::Usability => "usability",
            Self::ConvergenceQuality => "convergence-quality",
            Self::ResidualRisk => "residual-risk",
        })
    }
}

/// Named ranges of the score. Each name also stands for its lowest score, as a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Band {
    /// No threshold lets the loop merge this by itself.
    Ask,
    Justify,
    Act,
    Substitute,
}

impl Band {
    const FLOORS: [(Self, f64); 3] = [(Self::Substitute, 0.90), (Self::Act, 0.85), (Self::Justify, 0.65)];

    pub fn of(score: f64) -> Self {
        Self::FLOORS.into_iter().find(|&(_, floor)| score >= floor).map_or(Self::Ask, |(band, _)| band)
    }

    /// Reads a score or a band's name.
    pub fn threshold(text: &str) -> Result<f64, &'static str> {
        let named = Self::FLOORS.into_iter().find(|(band, _)| band.to_string().eq_ignore_ascii_case(text));
        let score = named.map(|(_, floor)| floor).or_else(|| text.parse().ok());
        score.filter(|score| (0.0..=1.0).contains(score)).ok_or("a score is from 0 to 1, or justify, act or substitute")
    }
}

impl fmt::Display for Band {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One weakness that a branch introduces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Debt {
    pub dimension: Dimension,
    pub points: u32,
    pub claim: Option<ClaimId>,
    /// The record that it comes from.
    pub source: String,
    /// What would clear it.
    pub remedy: String,
}

impl Debt {
    pub fn new(dimension: Dimension, severity: Severity, source: impl Into<String>, remedy: &str) -> Self {
        let points = match severity {
            Severity::Cosmetic => 2,
            Severity::Friction => 8,
            Severity::Feature => 24,
            Severity::Headline => 80,
        };
        Self { dimension, points, claim: None, source: source.into(), remedy: remedy.to_owned() }
    }

    pub fn halved(mut self) -> Self {
        self.points /= 2;
        self
    }

    pub fn about(mut self, claim: Option<&ClaimId>) -> Self {
        self.claim = claim.cloned();
        self
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Score {
    /// Rounded down to two places, so that it never reads as reaching a threshold that it misses.
    pub value: f64,
    pub threshold: f64,
    /// The dimension with most debt.
    pub binding: Option<Dimension>,
    /// Null where there was nothing to measure.
    pub dimensions: BTreeMap<Dimension, Option<f64>>,
    /// Largest first.
    pub debts: Vec<Debt>,
    pub tampered: bool,
}

impl Score {
    /// `measured` lists the dimensions that were looked at. One with a debt always was.
    pub fn derive(mut debts: Vec<Debt>, measured: &[Dimension], tampered: bool, threshold: f64) -> Self {
        debts.sort_by_key(|debt| Reverse(debt.points));
        let owed = |dimension| points(debts.iter().filter(|debt| debt.dimension == dimension));
        let dimensions = Dimension::ALL
            .into_iter()
            .map(|d| (d, (measured.contains(&d) || owed(d) > 0).then(|| rate(owed(d)))))
            .collect();
        let binding = Dimension::ALL.into_iter().filter(|&d| owed(d) > 0).min_by_key(|&d| Reverse(owed(d)));
        let value = if tampered { 0.0 } else { rate(points(&debts)) };
        Self { value, threshold, binding, dimensions, debts, tampered }
    }

    pub fn is_at_threshold(&self) -> bool {
        self.value >= self.threshold
    }

    /// The largest item of the binding constraint.
    pub fn largest_debt(&self) -> Option<&Debt> {
        self.debts.iter().find(|debt| Some(debt.dimension) == self.binding)
    }
}

fn points<'a>(debts: impl IntoIterator<Item = &'a Debt>) -> u64 {
    debts.into_iter().map(|debt| u64::from(debt.points)).sum()
}

fn rate(points: u64) -> f64 {
    (100.0 * HALFWAY / (HALFWAY + points as f64)).floor() / 100.0
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        sample::select,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    fn debt(dimension: Dimension, severity: Severity) -> Debt {
        Debt::new(dimension, severity, "a record", "")
    }

    fn of(debts: Vec<Debt>) -> Score {
        Score::derive(debts, &[Dimension::Viability], false, 0.85)
    }

    #[test]
    fn the_threshold_allows_seven_points() {
        let owing = |points| of(vec![Debt { points, ..debt(Dimension::Evidence, Severity::Cosmetic) }]);
        assert_eq!([owing(7).value, owing(8).value, of(Vec::new()).value], [0.85, 0.83, 1.0]);
        assert!(owing(7).is_at_threshold() && !owing(8).is_at_threshold());
    }

    #[test]
    fn points_go_by_severity() {
        let points = [Severity::Cosmetic, Severity::Friction, Severity::Feature, Severity::Headline]
            .map(|s| debt(Dimension::Security, s));
        assert_eq!(points.clone().map(|debt| debt.points), [2, 8, 24, 80]);
        assert_eq!(points.map(|debt| debt.halved().points), [1, 4, 12, 40]);
    }

    #[test]
    fn the_dimension_with_most_debt_binds_even_if_another_has_the_largest_item() {
        let evidence = [Severity::Cosmetic, Severity::Friction, Severity::Friction, Severity::Friction]
            .map(|s| debt(Dimension::Evidence, s));
        let score = of([&evidence[..], &[debt(Dimension::Security, Severity::Feature)]].concat());
        assert_eq!((score.value, score.binding), (0.44, Some(Dimension::Evidence)));
        assert_eq!(score.largest_debt(), Some(&evidence[1]));
        assert_eq!(
            Vec::from_iter(score.dimensions.into_values()),
            [Some(1.0), Some(0.6), Some(0.62), None, None, None]
        );
        assert_eq!(of(Vec::new()).binding, None);
    }

    #[test]
    fn a_band_starts_at_the_threshold_that_has_its_name() {
        assert_eq!([0.64, 0.65, 0.85, 0.9].map(Band::of), [Band::Ask, Band::Justify, Band::Act, Band::Substitute]);
        let read = ["Act", "0.7", "1.1", "ask"].map(|text| Band::threshold(text).ok());
        assert_eq!(read, [Some(0.85), Some(0.7), None, None]);
    }

    #[test]
    fn tampering_scores_nothing() {
        assert_eq!(Score::derive(Vec::new(), &[], true, 0.85).value, 0.0);
    }

    fn debts() -> impl Strategy<Value = Vec<Debt>> {
        let severities = select(&[Severity::Cosmetic, Severity::Friction, Severity::Feature, Severity::Headline][..]);
        prop::collection::vec((select(&Dimension::ALL[..]), severities).prop_map(|(d, s)| debt(d, s)), 0..12)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_further_debt_or_clean_dimension_raises_the_score(some in debts(), more in debts()) {
            let before = of(some.clone());
            prop_assert!(of([some.clone(), more].concat()).value <= before.value);
            prop_assert_eq!(Score::derive(some, &Dimension::ALL, false, 0.85).value, before.value);
            prop_assert!(before.dimensions.values().flatten().all(|&part| part >= before.value));
        }
    }
}
