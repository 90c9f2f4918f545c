//! A report as JUnit XML: a case for each claim, and a suite for the gate's own result.

use anyhow::Result;
use indexmap::IndexMap;
use junit_report::{Duration, ReportBuilder, TestCase, TestSuite};

use crate::model::{
    claim::Status,
    report::{ClaimRow, Report},
    verdict::{GateResult, Verdict},
};

pub fn junit(report: &Report) -> Result<String> {
    let mut suites: IndexMap<&str, TestSuite> = IndexMap::new();
    for claim in &report.claims {
        let mut case = case(claim);
        case.set_classname(&claim.suite);
        suites.entry(&claim.suite).or_insert_with(|| TestSuite::new(&claim.suite)).add_testcase(case);
    }
    let mut gate = TestSuite::new("gap-loop");
    for objection in report.worse.iter().chain(report.held.iter().flat_map(|held| &held.reasons)) {
        let name = clean(&format!("{}: {}", objection.rule, objection.message));
        gate.add_testcase(TestCase::failure(&name, Duration::ZERO, objection.rule.id(), objection.rule.remedy()));
    }
    gate.add_testcase(match (&report.error, report.result) {
        (Some(error), _) => TestCase::error("gate", Duration::ZERO, "error", &clean(error)),
        (None, GateResult::Pass) => TestCase::success("gate", Duration::ZERO),
        (None, result) => {
            TestCase::failure("gate", Duration::ZERO, &result.to_string(), &super::headline::headline(report))
        }
    });
    let mut xml = Vec::new();
    ReportBuilder::new().add_testsuites(suites.into_values().chain([gate])).build().write_xml(&mut xml)?;
    Ok(String::from_utf8(xml)? + "\n")
}

fn case(claim: &ClaimRow) -> TestCase {
    let (name, detail) = (clean(&format!("{}: {}", claim.id, claim.title)), clean(&claim.detail));
    match claim.verdict {
        Some(Verdict::Green) => TestCase::success(&name, Duration::ZERO),
        Some(Verdict::Red) if matches!(claim.status, Status::Open | Status::Closed) => {
            TestCase::failure(&name, Duration::ZERO, "RED", &detail)
        }
        Some(verdict @ (Verdict::Broken | Verdict::Stale)) => {
            TestCase::error(&name, Duration::ZERO, &verdict.to_string(), &detail)
        }
        _ => TestCase::skipped(&name),
    }
}

/// junit-report writes these as they are, and XML has no way to hold them.
fn clean(text: &str) -> String {
    let is_illegal = |c: char| (c.is_control() && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace(is_illegal, " ").replace("]]>", "]] >")
}
