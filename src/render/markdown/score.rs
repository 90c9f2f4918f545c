//! The score's breakdown, and what holds it down.

use super::{
    escape::{code, text},
    page::{Page, Room, table},
};
use crate::model::score::{Debt, Dimension, Score};

pub fn breakdown(page: &mut Page, score: &Score) {
    let side = if score.is_at_threshold() { "meets" } else { "is below" };
    page.push(format!("### Autonomy score {:.2} {side} the threshold of {:.2}", score.value, score.threshold));
    if score.tampered {
        page.push("The change tampers with the measurement, which scores 0.");
    }
    if let Some(debt) = score.largest_debt() {
        page.push(format!(
            "**Binding constraint: {}.** Its largest item, at {} points: {}\n\n**To clear it:** {}",
            debt.dimension,
            debt.points,
            source(debt),
            text(&debt.remedy, 300)
        ));
    }
    let rated = Dimension::ALL.map(|dimension| match score.dimensions.get(&dimension).copied().flatten() {
        Some(value) if Some(dimension) == score.binding => format!("**{value:.2}**"),
        Some(value) => format!("{value:.2}"),
        None => "not measured".to_owned(),
    });
    let names = Dimension::ALL.map(|dimension| dimension.to_string());
    let room = Room { items: 20, bytes: 5_000 };
    page.push(table(names.each_ref().map(String::as_str), [rated].into_iter(), room));
    if score.debts.len() > 1 {
        let row = |d: &Debt| [d.points.to_string(), d.dimension.to_string(), source(d), text(&d.remedy, 200)];
        let debts = table(["Points", "Dimension", "Debt", "To clear it"], score.debts.iter().map(row), room);
        page.folded(&format!("All {} debts", score.debts.len()), debts);
    }
}

fn source(debt: &Debt) -> String {
    match &debt.claim {
        Some(claim) if !debt.source.contains(claim.as_str()) => {
            format!("{} ({})", text(&debt.source, 300), code(claim))
        }
        _ => text(&debt.source, 300),
    }
}
