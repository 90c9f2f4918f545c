//! The manual names only what exists, and all that a user can set.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

use crate::support::Repo;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: impl AsRef<Path>) -> String {
    let path = Path::new(ROOT).join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Each page's path from the root.
fn pages() -> Vec<String> {
    let names = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| format!("docs/{}", name.display())).chain(["README.md".into()]).collect()
}

fn manual() -> String {
    pages().iter().map(read).collect()
}

/// As GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter_map(|line| line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' '));
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    headings.map(|text| text.to_lowercase().replace(is_dropped, "").replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_leads_to_every_page() {
    let mut broken = Vec::new();
    for page in pages() {
        assert!(page == "README.md" || read("README.md").contains(&page), "the README has no link to {page}");
        for event in Parser::new(&read(&page)) {
            let Event::Start(Tag::Link { dest_url: link, .. }) = event else { continue };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let here = Path::new(ROOT).join(&page);
            let target = if file.is_empty() { here } else { here.with_file_name(file) };
            let is_there =
                || target.exists() && (anchor.is_empty() || anchors(&read(&target)).contains(&anchor.into()));
            if !link.starts_with("https://") && !is_there() {
                broken.push(format!("{page}: {link}"));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn every_command_is_listed_and_every_example_has_flags_that_exist() {
    let (repo, listed) = (Repo::unborn(), read("docs/commands.md"));
    let help = |words: &[&str]| repo.run(&[words, &["--help"]].concat()).exits(0).stdout;
    let top = help(&[]);
    let commands = top.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    for command in commands.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next()) {
        assert!(command == "help" || listed.contains(&format!("`{command}")), "commands.md lacks {command}");
    }
    let manual = manual();
    let examples = manual.split("```sh\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines());
    for example in examples.filter_map(|line| line.split('#').next()?.strip_prefix("gap-loop ")) {
        let words: Vec<_> = example.split_whitespace().collect();
        let own = help(&words[..1]);
        let usage = if own.contains("Commands:") { help(&words[..2]) } else { own };
        for flag in words.iter().take_while(|word| !word.starts_with(['\'', '"'])).filter(|word| word.starts_with("--"))
        {
            assert!(usage.contains(flag.split('=').next().unwrap()), "gap-loop {example}: there is no {flag}");
        }
    }
}

fn keys(schema: &Value, found: &mut BTreeSet<String>) {
    found.extend(schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned()));
    let inner = schema.as_object().into_iter().flat_map(|fields| fields.values());
    inner.chain(schema.as_array().into_iter().flatten()).for_each(|inner| keys(inner, found));
}

#[test]
fn every_key_input_and_output_is_described() {
    let mut names = BTreeSet::new();
    for schema in ["schemas/config.json", "schemas/ledger.json"] {
        keys(&serde_json::from_str(&read(schema)).unwrap(), &mut names);
    }
    let action: Value = serde_yaml::from_str(&read("action.yml")).unwrap();
    names.extend(["inputs", "outputs"].iter().flat_map(|side| action[side].as_object().unwrap().keys().cloned()));
    let manual = manual();
    names.retain(|name| !manual.contains(&format!("{name}`")) && !manual.contains(&format!("{name}:")));
    assert_eq!(names, BTreeSet::new());
}

#[test]
fn each_faults_test_exists() {
    let tests = Command::new(std::env::current_exe().unwrap()).arg("--list").output().unwrap().stdout;
    let (tests, page) = (String::from_utf8(tests).unwrap(), read("docs/faults.md"));
    let rows: Vec<_> =
        page.lines().filter(|line| line.split('|').nth(1).is_some_and(|n| n.trim().parse::<u8>().is_ok())).collect();
    assert_eq!(rows.len(), 30);
    for name in rows.iter().flat_map(|row| row.rsplit('|').nth(1).unwrap().split('`').skip(1).step_by(2)) {
        assert!(tests.contains(&format!("::{name}: test")), "there is no test {name}");
    }
}
