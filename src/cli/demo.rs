//! `gap-loop demo`.

use anyhow::{Result, bail};

use super::{Exit, Format, Global, output::print};
use crate::{
    ceremony::{baseline, demo},
    cycle,
    render::{markdown, terminal},
};

const HEADING: anstyle::Style = anstyle::AnsiColor::Cyan.on_default().bold();

pub fn run(global: &Global) -> Result<Exit> {
    let say = |text: &str| if global.format == Format::Text { print(text) } else { Ok(()) };
    let tell = |heading: &str, text: &str| say(&format!("{HEADING}{heading}{HEADING:#}\n\n{text}"));
    let folder = tempfile::Builder::new().prefix("gap-loop-demo-").tempdir()?.keep();
    let (project, progress) = (demo::create(&folder)?, global.progress());
    let intro =
        "It has three failing tests. Its agent is a short script, not a model. Every verdict below is measured.\n";
    tell(&format!("A small project is in {}", folder.display()), intro)?;

    tell("\n$ gap-loop baseline", "")?;
    let opened = baseline::run(&project, &progress)?;
    demo::commit(&project, "Open a claim for each failure")?;
    say(&terminal::account(&opened, "the failures are now claims, and the ledger is committed"))?;

    tell("\n$ gap-loop run", "")?;
    let report = cycle::until_stop(&project, &cycle::Options::default(), &progress)?;
    if let Some(error) = &report.error {
        bail!("{error}");
    }
    if global.format != Format::Text {
        return global.format.show(&report, |_| String::new()).map(|_| Exit::Pass);
    }
    print(&format!("\n{}", terminal::judgement(&report)))?;
    tell("\nThe comment that the pull request would get", &markdown::comment(&report))?;
    let commands =
        format!("  cd {}\n  git log --stat main..gap-loop/staging\n  gap-loop replay tests-plural\n", folder.display());
    tell("\nmain is untouched. To look around", &commands)?;
    Ok(Exit::Pass)
}
