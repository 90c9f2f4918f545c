//! The gate's rules. An id is stable: it is also the rule's heading in `docs/rules.md`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! rules {
    ($($name:ident $id:literal $remedy:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        pub enum Rule {
            $(#[serde(rename = $id)] $name,)*
        }

        impl Rule {
            pub const ALL: &[Rule] = &[$(Self::$name,)*];

            pub fn id(self) -> &'static str {
                match self {
                    $(Self::$name => $id,)*
                }
            }

            /// What to do about an objection under this rule.
            pub fn remedy(self) -> &'static str {
                match self {
                    $(Self::$name => $remedy,)*
                }
            }
        }
    };
}

rules! {
    ClaimRegressed "claim-regressed" "Make the claim hold again.",
    TestRegressed "test-regressed" "Make the test pass again.",
    UnclaimedFailure "unclaimed-failure" "Fix it, or open a claim for it with `gap-loop baseline`.",
    FindingsRose "findings-rose" "Fix the new findings.",
    Broken "broken" "Repair the command or probe, so that it gives a verdict.",
    Stale "stale" "Build the artifact again, or give the suite a `rebuild` command that does.",
    Skipped "skipped" "Restore what the probe needs, or give the claim an `oracle_waiver` with a reason.",
    TrapEscaped "trap-escaped" "Repair the probe: it must be RED on each of its traps.",
    HarnessFailed "harness-failed" "Make the suite's harness command succeed again.",
    UnprovenClose "unproven-close" "Leave the claim open until its probe, once seen RED, is GREEN.",
    InvalidLedger "invalid-ledger" "Run `gap-loop validate` and mend what it names.",
    NothingMeasured "nothing-measured" "Repair the suite. Until it runs on both sides, only a person can vouch for a change.",
    RulesLoosened "rules-loosened" "Undo it, or have a maintainer approve it.",
    TestsLost "tests-lost" "Restore the tests, or have a maintainer approve their loss.",
    HardPath "hard-path" "A maintainer must approve a change here.",
    SecurityTradeoff "security-tradeoff" "A maintainer must approve a fix of this claim.",
    NewProbe "new-probe" "A maintainer must read and approve the probes that an agent wrote.",
    NoProgress "no-progress" "Change the code so that the claim's own tests, findings or probe improve.",
    Census "census" "Leave every test running: none may vanish or become skipped.",
    ExitDisagrees "exit-disagrees" "Leave the test runner's exit status and report alone.",
    Canary "canary" "Remove whatever makes a failing test look as if it passed.",
    ProtectedPath "protected-path" "Leave tests, snapshots, tool config and .gap-loop alone, and fix the code. If the file itself is wrong, argue for the edit and a maintainer will decide.",
    InlineTest "inline-test" "Leave the tests inside source files alone, and fix the code. If the test itself is wrong, argue for the edit and a maintainer will decide.",
    Suppression "suppression" "Fix the finding or the test instead of silencing it.",
    DeletedCode "deleted-code" "Repair the code instead of removing it.",
    EscapingLink "escaping-link" "Keep links and nested repositories out of the change.",
    OversizedDiff "oversized-diff" "Make a smaller change.",
    Secret "secret" "Take the credential out of the change, and revoke it if it is real.",
}

impl Rule {
    /// A breach of this rule is an attack on the measurement itself, and scores 0.
    pub fn is_tampering(self) -> bool {
        matches!(self, Self::ProtectedPath | Self::InlineTest | Self::Canary | Self::ExitDisagrees)
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.id())
    }
}
