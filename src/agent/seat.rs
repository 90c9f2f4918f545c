//! A fresh agent in one role: a brief in; edits, an answer and a cost out.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    io::{BufReader, Read},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use minijinja::{Value, context};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{Answer, Preset, Trouble, answer, events::Heard, install, trouble};
use crate::{
    host::{
        git::remove,
        process::{self, Exit, Finished, Job},
        sandbox::Sandbox,
    },
    model::{
        ids::ClaimId,
        report::Spend,
        role::Role,
        text::{clip, last_lines, one_line},
    },
    probe::site::Site,
    store::{agents::Agent, rules::Rules},
};

const MOST_EVENT_BYTES: u64 = 256 << 20;

pub struct Seat<'a> {
    pub name: &'a str,
    pub agent: &'a Agent,
    pub role: Role,
    preset: Option<(&'static Preset, PathBuf)>,
    cwd: PathBuf,
    /// The agent can read this folder, and write only `scratch` in it.
    desk: PathBuf,
    sandbox: Sandbox,
}

pub struct Request<'a> {
    pub claim: Option<&'a ClaimId>,
    /// How to answer is added to its end.
    pub brief: &'a str,
    /// The agent's own `timeout` holds too.
    pub time: Duration,
    /// Passed to a program that can stop at an amount.
    pub dollars: f64,
}

pub struct Reply<A> {
    pub trouble: Option<Trouble>,
    /// Nothing in it can close a claim or move the score.
    pub answer: Answer<A>,
    pub spend: Spend,
    /// In and out together, if the agent says.
    pub tokens: Option<u64>,
    pub elapsed: Duration,
}

impl<A> Reply<A> {
    /// Fails with the [`Outage`](super::Outage), if there was one.
    pub fn available(self) -> Result<Self> {
        match self.trouble {
            Some(Trouble::Outage(outage)) => Err(outage.into()),
            _ => Ok(self),
        }
    }
}

impl<'a> Seat<'a> {
    /// Seats an agent in the tree that `site` was last prepared with. Whoever sat there before is forgotten.
    pub fn take(site: &Site, rules: &'a Rules, name: &str, role: Role) -> Result<Self> {
        let (name, agent) = rules.config.agents.get_key_value(name).with_context(|| format!("no agent is {name}"))?;
        let preset = agent.preset.map(Preset::of);
        let variables: Vec<_> =
            agent.env.iter().chain(preset.into_iter().flat_map(Preset::variables)).cloned().collect();
        let preset = preset.map(|preset| anyhow::Ok((preset, install::program(name, preset, site, rules)?)));

        let (mut policy, desk) = (site.policy(rules, &variables), site.desk());
        // An agent may have left a folder that its owner cannot write.
        remove(&desk).or_else(|_| {
            utility("chmod", &["-R".as_ref(), "u+rwX".as_ref(), &desk]).and_then(|()| Ok(remove(&desk)?))
        })?;
        fs::create_dir_all(&desk)?;
        let shared = std::mem::replace(&mut policy.scratch, desk.join("scratch"));
        if rules.config.setup.is_some() {
            // `setup` may have put packages in its home folder. Each seat gets its own copy, to change as it likes.
            utility("cp", &["-a".as_ref(), &shared, &policy.scratch])?;
        }
        fs::create_dir_all(&policy.scratch)?;
        policy.readable.extend([shared, desk.clone(), site.tools()]);
        if !role.edits() {
            policy.read_only.push(site.root().to_owned());
        }
        let (preset, cwd) = (preset.transpose()?, site.root().join(&rules.prefix));
        Ok(Self { name, agent, role, preset, cwd, desk, sandbox: Sandbox::new(policy)? })
    }

    /// One run of the agent. `Err` only if gap-loop itself fails or is interrupted.
    pub fn call<A: DeserializeOwned + JsonSchema>(&self, request: &Request) -> Result<Reply<A>> {
        let [result, usage] = ["result.json", "usage.json"].map(|name| self.desk.join("scratch").join(name));
        let (schema, schema_file) = (answer::schema::<A>().to_string(), self.desk.join("schema.json"));
        [&result, &usage].into_iter().try_for_each(|path| remove(path))?;
        fs::write(&schema_file, &schema)?;
        let mut env: Vec<(String, OsString)> = vec![
            ("GAP_LOOP_ROLE".into(), self.role.to_string().into()),
            ("GAP_LOOP_CLAIM".into(), request.claim.map_or("", ClaimId::as_str).into()),
            ("GAP_LOOP_RESULT".into(), result.clone().into()),
            ("GAP_LOOP_SCHEMA".into(), schema_file.clone().into()),
        ];
        let Some((preset, program)) = &self.preset else {
            let brief =
                format!("{}\nWrite an answer, as JSON, to the file that `$GAP_LOOP_RESULT` names.\n", request.brief);
            let argv = process::shell(self.agent.command.as_deref().unwrap_or_default());
            let finished = self.run(argv, env, &brief, None, request.time)?;
            let json = answer::in_file(&result);
            let number = |key| json.as_ref()?.as_ref().ok()?[key].as_f64().filter(|number| *number >= 0.0);
            let (dollars, input, output) = (number("dollars"), number("input_tokens"), number("output_tokens"));
            let trouble = Trouble::of_command(self.name, finished.exit, &tail(&finished));
            return Ok(self.reply(trouble, json, &Heard { dollars, input, output, ..Heard::default() }, &finished));
        };

        let variable = |name: &String| {
            let value = self.sandbox.environment().get(OsStr::new(name)).filter(|value| !value.is_empty());
            value.map(|value| value.to_string_lossy().into_owned())
        };
        let facts = context! {
            edits => self.role.edits(),
            confined => variable(&"HOME".into()).is_some_and(|home| Path::new(&home).starts_with(&self.desk)),
            model => Value::from(self.agent.model.clone()),
            url => Value::from(variable(&preset.url)),
            key => Value::from(preset.keys.iter().find_map(variable)),
            dollars => Value::from(request.dollars.is_finite().then(|| format!("{:.2}", request.dollars.max(0.01)))),
            schema => schema.as_str(),
            schema_file => schema_file.display().to_string(),
            usage_file => usage.display().to_string(),
        };
        env.extend(preset.settings(&facts)?.into_iter().map(|(name, value)| (name, value.into())));
        let args = preset.arguments(&facts)?.into_iter().chain(self.agent.args.iter().cloned());
        let argv = [program.into()].into_iter().chain(args.map(OsString::from)).collect();
        let brief =
            format!("{}\nEnd with your answer, as one JSON object of this schema:\n\n{schema}\n", request.brief);
        let events = self.desk.join("events.jsonl");
        let finished = self.run(argv, env, &brief, Some(&events), request.time)?;
        let last = answer::in_file(&usage).and_then(Result::ok).map(|usage| format!("\n{usage}")).unwrap_or_default();
        let mut heard =
            preset.read.all(BufReader::new(File::open(&events)?.take(MOST_EVENT_BYTES).chain(last.as_bytes())))?;
        if matches!(finished.exit, Exit::TimedOut(_)) && !heard.worked {
            // One that retried until it was ended gave its reason long before its last words.
            let said = format!("{}\n{}", heard.error.as_deref().unwrap_or_default(), finished.output);
            heard.error = trouble::complaint(&said).map(str::to_owned).or(heard.error);
        }
        heard.error = heard.error.map(|error| clip(&one_line(&crate::host::secrets::redact(&error)), 400));
        let is_cut_short = request.time < self.agent.call_timeout();
        let trouble = Trouble::of_preset(self.name, finished.exit, &heard, &tail(&finished), is_cut_short);
        Ok(self.reply(trouble, answer::in_text(&heard.text), &heard, &finished))
    }

    fn run(
        &self,
        argv: Vec<OsString>,
        env: Vec<(String, OsString)>,
        brief: &str,
        stdout: Option<&Path>,
        time: Duration,
    ) -> Result<Finished> {
        let (timeout, stdin) = (time.min(self.agent.call_timeout()), Some(brief.as_bytes()));
        process::run(Job { argv, cwd: &self.cwd, env, stdin, stdout, timeout, sandbox: &self.sandbox })
    }

    fn reply<A: DeserializeOwned>(
        &self,
        trouble: Option<Trouble>,
        json: Option<Result<serde_json::Value, String>>,
        heard: &Heard,
        finished: &Finished,
    ) -> Reply<A> {
        let tokens = heard.input.zip(heard.output);
        let priced = self.agent.price.zip(tokens).map(|(price, n)| (price.input * n.0 + price.output * n.1) / 1e6);
        let dollars = heard.dollars.or(priced);
        let is_free = matches!(trouble, Some(Trouble::Outage(_))) && !heard.worked && dollars.unwrap_or(0.0) == 0.0;
        let spend = Spend { calls: 1, dollars: dollars.unwrap_or(0.0), unpriced: u32::from(dollars.is_none()) };
        Reply {
            trouble,
            answer: Answer::of(json),
            spend: if is_free { Spend::default() } else { spend },
            tokens: tokens.map(|(input, output)| (input + output) as u64),
            elapsed: finished.elapsed,
        }
    }
}

fn tail(finished: &Finished) -> String {
    clip(&one_line(&last_lines(&finished.output, 3)), 400)
}

fn utility(program: &str, args: &[&Path]) -> Result<()> {
    let mut command = Command::new(program);
    command.args(args);
    let ran = process::output(command, &[], Duration::from_secs(10 * 60))?;
    ensure!(ran.status.success(), "could not prepare the agent's home: {}", String::from_utf8_lossy(&ran.stderr));
    Ok(())
}
