//! vitest, jest, mocha, Node's own runner, ESLint and tsc, with the arguments that the project's scripts give them.

use serde_json::Value;

use super::{
    folder::{Folder, regex},
    stack::{Stack, Suite, Toolchain},
};
use crate::model::reading::Format;

/// Options that would make a run wait, stop early, edit files or report elsewhere.
const UNWANTED: &str = r"(?x) \s+ (?:
    --?(?:watch|watchAll|w|fix|bail|b|ui|coverage|cache|quiet|updateSnapshot|update|experimental-test-coverage)(?:=\S+)?
  | --?(?:reporters?|R|format|f|test-reporter|test-reporter-destination|max-warnings|outputFile) [=\s] \S+
) (\s|$)";

const NODE: &str = "node --test";

/// Each with the flags that make it run every test and write a report.
const RUNNERS: [(&str, Format, &str); 4] = [
    ("vitest", Format::Junit, r#"run --allowOnly=false --bail=0 --reporter=junit --outputFile="$GAP_LOOP_REPORT""#),
    (NODE, Format::Junit, r#"--test-reporter=junit --test-reporter-destination="$GAP_LOOP_REPORT""#),
    ("jest", Format::Jest, r#"--ci --bail=0 --coverage=false --json --outputFile="$GAP_LOOP_REPORT""#),
    ("mocha", Format::Junit, r#"--forbid-only --no-bail --reporter=xunit --reporter-option=output="$GAP_LOOP_REPORT""#),
];

struct Package {
    json: Value,
    /// What runs a program from the project's dependencies.
    exec: &'static str,
}

pub fn stack(folder: &Folder) -> Option<Stack> {
    let json: Value = serde_json::from_str(&folder.text("package.json")).ok()?;
    let lock = folder.first("pnpm-lock.yaml yarn.lock package-lock.json npm-shrinkwrap.json");
    let is_berry = folder.has(".yarnrc.yml") || folder.text("yarn.lock").contains("\n__metadata:");
    let (manager, install, exec) = match lock {
        Some("pnpm-lock.yaml") => ("pnpm", "install --frozen-lockfile", "pnpm exec"),
        Some("yarn.lock") if is_berry => ("yarn", "install --immutable", "yarn run"),
        Some("yarn.lock") => ("yarn", "install --frozen-lockfile", "yarn --silent run"),
        Some(_) => ("npm", "ci --no-audit --no-fund", "npx --no --"),
        None => ("npm", "install --no-audit --no-fund --no-package-lock", "npx --no --"),
    };
    let package = Package { json, exec };
    // A package manager takes as long to start as a linter does to run, and only tests need its variables.
    let is_linked = lock.is_some() && !is_berry;
    let checker = |program: &str, name: &str| match is_linked && package.depends_on(name) {
        true => format!("node_modules/.bin/{program}"),
        false => format!("{exec} {program}"),
    };

    let mut suites = package.tests();
    let builds_first = regex(r"\b(?:run|yarn|pnpm) build(?:\s|$)")
        .is_match(&(package.script("pretest") + " " + &package.script("test")));
    suites.iter_mut().for_each(|tests| tests.rebuild = builds_first.then(|| format!("{manager} run build")));
    let is_configured = folder.any(r"^(eslint\.config\.|\.eslintrc)") || package.json.get("eslintConfig").is_some();
    if is_configured && (package.depends_on("eslint") || package.call("lint", "eslint").is_some()) {
        let (before, after) = package.call("lint", "eslint").unwrap_or((String::new(), " .".into()));
        let (eslint, flags) = (checker("eslint", "eslint"), r#"--format json --output-file "$GAP_LOOP_REPORT""#);
        let suite = Suite::new("lint", "ESLint", Format::Eslint, format!("{before}{eslint} {flags}{after}"));
        let suite = suite.note("A finding that an eslint-disable comment hides is in this report too, and counts.");
        suites.push(suite.fix(format!("{before}{eslint} --fix{after}")));
    }
    if folder.has("tsconfig.json") && package.depends_on("typescript") {
        let mode = if folder.text("tsconfig.json").contains("\"references\"") { "--build" } else { "--noEmit" };
        let tsc = checker("tsc", "typescript");
        suites.push(Suite::new("types", "tsc", Format::Lines, format!("{tsc} {mode} --pretty false")));
    }

    let has_packages =
        ["dependencies", "devDependencies", "workspaces"].iter().any(|key| package.json.get(key).is_some());
    let toolchain = Toolchain::Node {
        version_file: folder.first(".nvmrc .node-version").map(|file| folder.rooted(file)),
        installer: (manager != "npm").then_some(manager),
    };
    Some(Stack { setup: has_packages.then(|| format!("{manager} {install}")), suites, toolchain })
}

impl Package {
    fn depends_on(&self, name: &str) -> bool {
        ["dependencies", "devDependencies"].iter().any(|key| self.json[key].get(name).is_some())
    }

    fn script(&self, name: &str) -> String {
        self.json["scripts"][name].as_str().unwrap_or_default().to_owned()
    }

    /// The commands of a script, with those of the scripts that it runs.
    fn commands(&self, script: &str, depth: usize) -> Vec<String> {
        let runs = regex(r"\b(?:npm run|pnpm(?: run)?|yarn(?: run)?)(?: -\S+)* ([\w:.-]+)");
        let expand = |command: &str| match runs.captures(command) {
            Some(other) if depth < 4 && !self.script(&other[1]).is_empty() => self.commands(&other[1], depth + 1),
            _ => vec![command.trim().to_owned()],
        };
        self.script(script).split(['&', ';', '|']).flat_map(expand).collect()
    }

    /// The variables before a program and the arguments after it, where the script first calls it.
    fn call(&self, script: &str, program: &str) -> Option<(String, String)> {
        let is_node = program == NODE;
        let name = if is_node { "node" } else { program };
        let call =
            regex(&format!(r"^(?:cross-env )?((?:\w+=(?:'[^']*'|\S+) )*)(?:.*?[ /])??{name}(?:\.js)?((?: .*)?)$"));
        let commands = self.commands(script, 0);
        let mut calls = commands.iter().filter_map(|command| call.captures(command));
        let found = calls.find(|found| !is_node || found[2].split(' ').any(|word| word == "--test"))?;
        let (mut before, mut after, unwanted) = (found[1].to_owned(), found[2].to_owned(), regex(UNWANTED));
        while unwanted.is_match(&after) {
            after = unwanted.replace(&after, "$1").into_owned();
        }
        if found[0].contains("node --experimental-vm-modules") && !is_node {
            before += "NODE_OPTIONS=--experimental-vm-modules ";
        }
        Some((before, after))
    }

    /// The runners that the `test` script calls, or else one that is installed, or else the script as it is.
    fn tests(&self) -> Vec<Suite> {
        let suite = |&(tool, report, flags): &(&'static str, _, &str), (before, after): (String, String)| {
            let program = if tool == NODE { "node".to_owned() } else { format!("{} {tool}", self.exec) };
            let after = regex(r"^ (?:run|watch)(\s|$)").replace(&after, "$1");
            Suite::new("tests", tool, report, format!("{before}{program} {flags}{after}"))
        };
        let mut suites: Vec<_> =
            RUNNERS.iter().filter_map(|runner| Some(suite(runner, self.call("test", runner.0)?))).collect();
        let script = self.script("test");
        let has_script = !script.is_empty() && !script.contains("no test specified");
        if suites.is_empty() {
            let installed = RUNNERS.iter().find(|runner| self.depends_on(runner.0));
            let plain = Suite::new("tests", "npm test", Format::Exit, "npm test")
                .note("Only its exit status counts. With a JUnit report, each test file gets a claim of its own.");
            suites.extend(installed.map(|runner| suite(runner, Default::default())).or(has_script.then_some(plain)));
        }
        suites
    }
}
