//! `gap-loop adjudicate`.

use anyhow::{Context, Result};

use super::{Exit, Global, approve::decide};
use crate::{
    ceremony::adjudicate::{Ruling, adjudicate, on_draft, reason},
    model::{decision::Order, ids::ClaimId},
    store::{drafts, problem::Problem, state::State},
};

#[derive(clap::Args)]
pub struct Args {
    claim: String,
    #[command(flatten)]
    ruling: Words,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Words {
    /// Say how the claim is to be met. Agents get this in their brief
    #[arg(long, alias = "decision", value_name = "ANSWER")]
    decide: Option<String>,
    /// Put the gap off
    #[arg(long, value_name = "REASON")]
    defer: Option<String>,
    /// Live with the gap
    #[arg(long, value_name = "REASON")]
    accept: Option<String>,
    /// End the claim, and leave a tombstone
    #[arg(long, value_name = "REASON")]
    retire: Option<String>,
}

pub fn run(args: &Args, global: &Global) -> Result<Exit> {
    let Words { decide: answer, defer, accept, retire } = &args.ruling;
    let rulings =
        [(Ruling::Decide, answer), (Ruling::Defer, defer), (Ruling::Accept, accept), (Ruling::Retire, retire)];
    let (ruling, words) = rulings
        .into_iter()
        .find_map(|(ruling, words)| Some((ruling, words.as_deref()?)))
        .context("no ruling was given")?;
    let words = reason(words)?;
    let project = global.project()?;
    let rules = project.rules()?;
    let (id, memory) = (ClaimId::new(&args.claim), State::open(&project.repo)?.memory);
    let register = drafts::on_record(&project, &rules, &memory)?;
    let draft = register.iter().map(|(draft, _)| draft).find(|draft| draft.id() == id);
    let writes = match (rules.claims.get(&id), draft) {
        (Some(claim), _) => Some(adjudicate(&rules, project.disk(), claim, ruling, &words)?),
        // A ruling in the state outranks an answer in the file, so the next one goes there too.
        (_, Some(_)) if memory.drafts.rulings.contains_key(&id) && ruling != Ruling::Retire => None,
        (_, Some(draft)) => on_draft(&rules, project.disk(), draft, ruling, &words)?,
        _ if memory.claims.contains_key(&id) => None,
        _ => {
            let known =
                rules.claims.keys().map(ClaimId::as_str).chain(register.iter().map(|it| it.0.entry.id.as_str()));
            return Err(Problem::new(format!("there is no claim {id}")).suggest(id.as_str(), known).into());
        }
    };
    // What a cycle opened or drafted is only on its branches, so the next cycle rules on it there.
    let Some(writes) = writes else {
        let said = format!("{id} is only on gap-loop's branches. The next cycle records this there.");
        let order = match ruling {
            Ruling::Decide => Order::Decide { claim: id, answer: words },
            Ruling::Defer => Order::Defer { claim: id, reason: words },
            Ruling::Accept => Order::Accept { claim: id, reason: words },
            Ruling::Retire => {
                let problem = Problem::new(format!("{id} is in no file here, so it cannot be retired"));
                return Err(problem.help("use --accept or --defer").into());
            }
        };
        decide(&project, order)?;
        return global.format.confirm(said);
    };
    let paths: Vec<_> = writes.0.iter().map(|source| source.path.clone()).collect();
    writes.onto_disk(project.repo.root())?;
    global.format.confirm(match paths.len() {
        0 => format!("{} has this ruling already.", args.claim),
        _ => format!("Recorded in {}. It takes effect once it is on the default branch.", paths.join(", ")),
    })
}
