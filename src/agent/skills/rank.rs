//! The built-in ranker: how alike two texts are, by TF-IDF.

use std::collections::BTreeMap;

const COMMON: &str =
    "a an and are as at be by for from has have in is it no not of on or that the this to use when with you";

type Counts = BTreeMap<String, f64>;

/// Lower case, and without the commonest endings, so that `fails`, `failing` and `failure` meet.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    let all = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    all.filter(|word| word.len() > 1 && !COMMON.split(' ').any(|common| common == word)).map(|word| {
        let endings = ["ging", "ures", "ure", "ing", "ed", "es", "s", "e"];
        let stem = endings.iter().find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() > 2));
        stem.unwrap_or(&word).to_owned()
    })
}

/// The cosine of the task with each document, from 0 to 1.
pub fn similarities(task: &str, documents: &[String]) -> Vec<f64> {
    let tally = |words: &mut dyn Iterator<Item = String>| {
        let mut counts = Counts::new();
        words.for_each(|word| *counts.entry(word).or_default() += 1.0);
        counts
    };
    let counted: Vec<_> = documents.iter().map(|text| tally(&mut words(text))).collect();
    let spread = tally(&mut counted.iter().flat_map(|counts| counts.keys().cloned()));
    let unit = |mut counts: Counts| {
        for (word, weight) in &mut counts {
            *weight *= ((documents.len() as f64 + 1.0) / (spread.get(word).unwrap_or(&0.0) + 1.0)).ln() + 1.0;
        }
        let length = counts.values().map(|weight| weight * weight).sum::<f64>().sqrt();
        counts.values_mut().for_each(|weight| *weight /= length);
        counts
    };
    let task = unit(tally(&mut words(task)));
    let cosine = |document: Counts| document.iter().filter_map(|(word, weight)| Some(weight * task.get(word)?)).sum();
    counted.into_iter().map(unit).map(cosine).collect()
}
