//! Many nights on fresh clones, with kills, API faults, runs that race, and people who push, merge and
//! comment in between. Whatever happens, the promises hold and the backlog converges.

use std::{collections::BTreeSet, fs, process::Command};

use fastrand::Rng;

use super::scene::{Job, STAGING, Scene, offered};
use crate::support::{
    Fuse,
    github::{Fault, READ_TOKEN, READER, WRITER},
};

struct Simulation {
    scene: Scene,
    rng: Rng,
    fuse: Fuse,
    /// Where people left `main`.
    main: String,
    gaps: Vec<String>,
    /// Files that people pushed to the staging branch.
    notes: Vec<String>,
    approved: BTreeSet<String>,
    cycles: usize,
    story: Vec<String>,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let gaps = ["src/a", "src/b", "migrations/m"];
        let agent = "for file in {src,migrations}/\"${GAP_LOOP_CLAIM#tests-}\".txt; do [ ! -f $file ] || echo good >$file; done";
        let scene = Scene::with(&gaps, "limits: {rounds: 1, reruns: 0}", &[("tools/agent.sh", agent)]);
        // As `baseline` leaves them. A claim that nobody has seen RED would rightly stay open when a person fixes it.
        let observe = r"s/status: open/&\n  observed: RED at baseline/";
        scene.commit("main", &format!("sed -i.old '{observe}' .gap-loop/claims/tests/gaps.yaml; git clean -fq"));
        let (main, gaps) = (scene.tip("main"), gaps.map(String::from).into());
        let (rng, story) = (Rng::with_seed(seed), vec![format!("seed {seed}")]);
        Self {
            scene,
            rng,
            fuse: Fuse::default(),
            main,
            gaps,
            notes: Vec::new(),
            approved: BTreeSet::new(),
            cycles: 0,
            story,
        }
    }

    /// Runs a job, perhaps with a kill or a bad API, and checks that it leaves its checkout as it was.
    fn run<'j>(&self, job: Job<'j>, rng: &mut Rng, story: &mut Vec<String>) -> Job<'j> {
        let fuse = if rng.u8(..3) == 0 { rng.i32(0..70) } else { -1 };
        let is_faulty = rng.u8(..3) == 0;
        for after in [false, true].into_iter().filter(|_| is_faulty) {
            let mut dice = rng.fork();
            self.scene.github.world().faults.push(Fault { after, ..Fault::bad_gateway(move |_| dice.u8(..8) == 0) });
        }
        let job = job.env("PATH", &self.fuse.lit(fuse));
        let (code, log) = job.run();
        self.scene.github.world().faults.clear();
        story.push(format!("  fuse {fuse}, faults {is_faulty}: exit {code}\n{log}"));
        assert!([0, 4, -1].contains(&code), "{}", story.join("\n"));
        let status =
            Command::new("git").args(["status", "--short", "-uno"]).current_dir(job.workspace()).output().unwrap();
        assert!(status.status.success() && status.stdout.is_empty(), "{}", story.join("\n"));
        job
    }

    /// The two jobs of each of these runs, where all the first jobs end before any second one starts.
    fn nights(&mut self, runs: usize) {
        let (mut rng, mut story) = (self.rng.fork(), std::mem::take(&mut self.story));
        let first = || self.scene.nightly().input("command", "cycle").token(READ_TOKEN);
        let cycles: Vec<_> = (0..runs).map(|_| self.run(first(), &mut rng, &mut story)).collect();
        for cycle in cycles.iter().filter(|cycle| cycle.outbox().join("manifest.json").exists()) {
            let publish = self.scene.nightly().input("command", "publish");
            fs::rename(cycle.outbox(), publish.outbox()).unwrap();
            self.run(publish, &mut rng, &mut story);
        }
        drop(cycles);
        (self.story, self.cycles) = (story, self.cycles + runs);
    }

    fn step(&mut self) {
        let (name, pull) = (format!("n{}", self.story.len()), self.scene.open_pulls().pop());
        let event = self.rng.u8(..12);
        self.story.push(format!("event {event}"));
        match (event, pull) {
            (0, _) => self.nights(2),
            (1, _) => {
                let gap = format!("{}/{name}", if self.rng.u8(..4) == 0 { "migrations" } else { "src" });
                self.main = self.scene.commit("main", &format!("echo bad >{gap}.txt"));
                self.gaps.push(gap);
            }
            (2, _) => {
                let gap = self
                    .rng
                    .choice(self.gaps.iter().filter(|gap| gap.starts_with("src/")).collect::<Vec<_>>())
                    .unwrap();
                self.main = self.scene.commit(
                    "main",
                    &format!("echo {name} >>log; echo {} >{gap}.txt", if self.rng.bool() { "good" } else { "bad" }),
                );
            }
            (3, Some(_)) => {
                self.scene.commit(STAGING, &format!("echo mine >{name}.note"));
                self.notes.push(format!("{name}.note"));
            }
            (4, Some(pull)) => self.merge(pull.number),
            (5 | 6, _) => {
                let author = if self.rng.u8(..4) == 0 { READER } else { WRITER };
                self.approve(author);
            }
            (7 | 8, _) => {
                let (mut rng, mut story) = (self.rng.fork(), std::mem::take(&mut self.story));
                self.run(self.scene.nightly(), &mut rng, &mut story);
                (self.story, self.cycles) = (story, self.cycles + 1);
            }
            _ => self.nights(1),
        }
    }

    fn merge(&mut self, number: u64) {
        let how = if self.rng.bool() { "--no-ff --no-commit" } else { "--squash" };
        let delete = if self.rng.bool() { ":gap-loop/staging" } else { "" };
        let merges = format!("git merge -q {how} origin/{STAGING} >/dev/null 2>&1");
        if self.scene.github.person(&format!("if {merges}; then echo clean; fi")) == "clean" {
            self.scene.github.world().mark_merged(number);
            self.scene
                .github
                .person(&format!("{merges}; git commit -qm Merge --allow-empty; git push -q origin main {delete}"));
            self.main = self.scene.tip("main");
        }
    }

    /// The comment's own workflow run is lost, as if cancelled.
    fn approve(&mut self, author: &str) {
        let tickets = self.scene.github.world().titled("Approve");
        for ticket in tickets.iter().filter(|ticket| ticket.closed.is_none()) {
            self.scene.github.world().comment(ticket.number, author, &offered(&ticket.body, "approve"));
            let named = self.gaps.iter().filter(|gap| author == WRITER && ticket.body.contains(&format!("{gap}.txt")));
            self.approved.extend(named.cloned());
        }
    }

    fn check(&self) {
        let (scene, story) = (&self.scene, self.story.join("\n"));
        assert_eq!(scene.tip("main"), self.main, "main moved\n{story}");
        let staging = scene.github.world().tip(STAGING);
        let files: String = staging
            .iter()
            .chain([&self.main])
            .map(|tip| scene.github.git(&["ls-tree", "--name-only", tip]) + "\n")
            .collect();
        assert!(
            self.notes.iter().all(|note| files.lines().any(|file| file == note)),
            "a person's commit was lost\n{story}"
        );
        if let Some(tip) = &staging {
            let text = |gap: &str| {
                scene.github.git(&["grep", "-h", "-e", "", tip, "--", &format!("{gap}.txt"), "src/sound.txt"])
            };
            for gap in self.gaps.iter().filter(|gap| gap.starts_with("migrations/") && !self.approved.contains(*gap)) {
                assert!(text(gap).matches("good").count() == 1, "{gap} was staged without approval\n{story}");
            }
            let format = "--format=%H %(trailers:key=Gap-Loop-Closes,valueonly,separator=%x20)";
            for line in scene.github.git(&["log", format, &format!("main..{tip}")]).lines() {
                let mut words = line.split_whitespace();
                let commit = words.next().unwrap();
                for gap in words.filter_map(|claim| {
                    self.gaps.iter().find(|gap| gap.ends_with(&format!("/{}", claim.trim_start_matches("tests-"))))
                }) {
                    assert!(
                        !scene.file(commit, &format!("{gap}.txt")).contains("bad"),
                        "{commit} closes {gap} falsely\n{story}"
                    );
                }
            }
        }
        assert!(scene.open_pulls().len() <= 1, "two pull requests\n{story}");
        let pulls = scene.github.world().pulls();
        assert!(pulls.iter().all(|pull| scene.ours_on(pull.number).len() <= 1), "two comments\n{story}");
        let issues = scene.github.world().titled("");
        let markers: BTreeSet<_> = issues.iter().map(|issue| issue.body.lines().next()).collect();
        assert_eq!(markers.len(), issues.len(), "an issue was made twice\n{story}");
    }

    /// With no more faults, and a maintainer who approves all and settles conflicts, every gap closes.
    fn converge(&mut self) {
        for _ in 0..5 {
            self.cycles += 1;
            let ran = self.scene.nightly().ok();
            self.story.push(ran.log.clone());
            self.check();
            if ran.outputs["stop"] == "STOP-DONE" {
                let tip = self.scene.open_pulls().first().map_or("main", |_| STAGING);
                assert!(
                    self.gaps.iter().all(|gap| self.scene.file(tip, &format!("{gap}.txt")).contains("good")),
                    "{}",
                    self.story.join("\n")
                );
                return self.scene.nightly().ok().was_idle();
            }
            self.approve(WRITER);
            if ran.log.contains("conflicts with the default branch") {
                self.scene.commit(STAGING, "git merge -q --no-commit -X theirs origin/main; git checkout origin/main -- .gap-loop; date >merged");
            }
        }
        panic!("it did not converge\n{}", self.story.join("\n"));
    }
}

/// How many cycles it ran.
fn simulate(seed: u64, steps: usize) -> usize {
    let mut simulation = Simulation::new(seed);
    for _ in 0..steps {
        simulation.step();
        simulation.check();
    }
    simulation.converge();
    simulation.cycles
}

#[test]
fn the_promises_hold_through_a_few_troubled_nights() {
    assert!((1..=2).map(|seed| simulate(seed, 12)).sum::<usize>() > 10);
}

/// `GAP_LOOP_SEED` says where to start.
#[test]
#[ignore = "takes many minutes"]
fn the_promises_hold_through_a_thousand_cycles_by_hand() {
    let (mut seed, mut cycles) = (std::env::var("GAP_LOOP_SEED").map_or(100, |seed| seed.parse().unwrap()), 0);
    while cycles < 1000 {
        cycles += simulate(seed, 30);
        println!("seed {seed}: {cycles} cycles so far");
        seed += 1;
    }
}
