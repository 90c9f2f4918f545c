//! The convergence report on the state branch: how each claim got to where it is.

use std::fmt::Write;

use super::{
    escape::{code, text},
    page::Page,
    score::breakdown,
};
use crate::model::{
    claim::Status,
    report::{ClaimRow, Report},
    score::Band,
    verdict::Verdict,
};

pub fn convergence(report: &Report) -> String {
    let mut page = Page::default();
    page.push("# Convergence report");
    page.push(format!(
        "Agents have made {}: {}.",
        crate::model::text::count(report.spend.calls as usize, "call"),
        text(&report.spend.to_string(), 100)
    ));
    if let Some(score) = &report.score {
        breakdown(&mut page, score);
        page.push(format!("Its band is `{}`.", Band::of(score.value)));
    }
    // A file has no limit of size, so the rest is not kept to a page's.
    let mut out = page.finish();
    for claim in &report.claims {
        let attempts = report.attempts.get(&claim.id).map_or(&[][..], Vec::as_slice);
        let deferral = deferral(claim);
        if attempts.is_empty() && deferral.is_none() {
            continue;
        }
        let status = if claim.parked { "parked".to_owned() } else { claim.status.to_string() };
        _ = writeln!(out, "\n## {} is {status}\n\n{}", code(&claim.id), text(&claim.title, 300));
        for (number, attempt) in (1..).zip(attempts) {
            _ = writeln!(
                out,
                "\n### Attempt {number}, by {}, ended {}\n",
                text(&attempt.by, 120),
                code(&attempt.ending)
            );
            attempt.observed.iter().for_each(|line| _ = writeln!(out, "- {}", text(line, 1500)));
        }
        out.extend(deferral.map(|line| format!("\n{line}\n")));
    }
    out
}

fn deferral(claim: &ClaimRow) -> Option<String> {
    let verdict = claim.verdict.filter(|verdict| claim.status == Status::Open && *verdict != Verdict::Red)?;
    Some(format!("DEFER: it is {verdict}, so nothing could check an agent's work. It goes to a person."))
}
