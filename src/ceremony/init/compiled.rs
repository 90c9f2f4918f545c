//! Rust, Go and Java. Their build tools fetch what they need, so none has a `setup`.

use super::{
    folder::{Folder, regex},
    stack::{Stack, Suite, Toolchain},
};
use crate::model::reading::Format;

pub fn rust(folder: &Folder) -> Option<Stack> {
    folder.first("Cargo.toml")?;
    let nextest = folder.has(".config/nextest.toml");
    let tests = if nextest {
        let profile = r#"printf '[profile.gap-loop.junit]\npath = "%s"\n' "$GAP_LOOP_REPORT" >"$GAP_LOOP_REPORT.toml""#;
        let flags =
            r#"--workspace --no-fail-fast --profile gap-loop --tool-config-file "gap-loop:$GAP_LOOP_REPORT.toml""#;
        Suite::new("tests", "nextest", Format::Junit, format!("{profile} && cargo nextest run {flags}"))
            .note("nextest takes the path of its report only from a config file.")
    } else {
        Suite::new("tests", "cargo test", Format::Libtest, "cargo test --workspace --no-fail-fast")
    };
    // Such a benchmark compiles only on nightly, and no agent could mend that.
    let needs_nightly =
        folder.matching(r"(^|/)benches/.*\.rs$").any(|file| folder.text(file).contains("feature(test)"));
    let clippy =
        format!("cargo clippy --workspace {}", if needs_nightly { "--tests --examples" } else { "--all-targets" });
    let run = format!("{clippy} --message-format=json -- --cap-lints warn --force-warn clippy::all");
    let lint = Suite::new("lint", "clippy", Format::Cargo, run)
        .note("With --force-warn, #[allow] hides no finding. With --cap-lints, #[deny] stops no build.")
        .fix(format!(r#"{clippy} --fix --allow-dirty -- --cap-lints warn -A clippy::all -W "$GAP_LOOP_RULE""#));
    let has_tests =
        folder.matching(r"\.rs$").any(|file| ["test]", "```"].iter().any(|sign| folder.text(file).contains(sign)));
    let suites = has_tests.then_some(tests).into_iter().chain([lint]).collect();
    Some(Stack { setup: None, suites, toolchain: Toolchain::Rust { nextest } })
}

pub fn go(folder: &Folder) -> Option<Stack> {
    let version_file = folder.rooted(folder.first("go.mod")?);
    let tests = Suite::new("tests", "go test", Format::Go, "go test -json -count=1 -vet=off ./...")
        .note("With -count=1 no result comes from Go's cache. With -vet=off a finding stops no test.");
    let vet = Suite::new("lint", "go vet", Format::Lines, "go vet ./...");
    let suites = folder.any(r"_test\.go$").then_some(tests).into_iter().chain([vet]).collect();
    Some(Stack { setup: None, suites, toolchain: Toolchain::Go { version_file } })
}

pub fn java(folder: &Folder) -> Option<Stack> {
    let build = folder.first("pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts")?;
    // A wrapper often loses its executable bit.
    let program =
        |wrapper: &str, plain: &str| if folder.has(wrapper) { format!("bash {wrapper}") } else { plain.to_owned() };
    let (tool, run, reports) = if build == "pom.xml" {
        let run = format!("{} --batch-mode --fail-at-end -Dmaven.test.failure.ignore test", program("mvnw", "mvn"));
        ("Maven", run, "**/target/surefire-reports/TEST-*.xml")
    } else {
        // Gradle writes all over its home folder, and the sandbox lets it write only caches.
        let flags = r#"--gradle-user-home "$HOME/.cache/gradle" --no-daemon --no-build-cache --continue"#;
        ("Gradle", format!("{} {flags} test", program("gradlew", "gradle")), "**/build/test-results/**/TEST-*.xml")
    };
    let suite = Suite { report_files: Some(reports), ..Suite::new("tests", tool, Format::Junit, run) };
    let asked = regex(r"(?:release>|source>|java\.version>|LanguageVersion\.of\(|jvmToolchain\(|VERSION_)([0-9]{2})\b");
    let version = asked.captures(&folder.text(build)).and_then(|found| found[1].parse().ok());
    // Current build tools need 17 to run, and it compiles for older versions too.
    Some(Stack {
        setup: None,
        suites: vec![suite],
        toolchain: Toolchain::Java { version: version.unwrap_or(17).max(17) },
    })
}
