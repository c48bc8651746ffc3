//! A plan, as a dry run prints it.

use std::borrow::Cow;

use serde::Serialize;

use super::session::SurvivorJson;
use crate::{
    Error,
    revive::{Delivery, Item, Plan},
    session::{Prompt, mask},
};

#[derive(Serialize)]
#[serde(tag = "event", rename = "plan")]
pub struct PlanJson<'a> {
    context_tokens: u64,
    host_checked: bool,
    sessions: Vec<ItemJson<'a>>,
    left_out: Vec<LeftOutJson<'a>>,
}

#[derive(Serialize)]
struct ItemJson<'a> {
    id: &'a str,
    title: Option<&'a str>,
    verdict: &'a str,
    cause: Option<String>,
    action: &'static str,
    prompt: Option<Cow<'a, str>>,
    provider: Option<&'a str>,
    model: Option<&'a str>,
    preset: Option<&'a str>,
    cwd: Option<&'a str>,
    context_tokens: Option<u64>,
    context_is_estimate: bool,
    waiting_prompts: Vec<Cow<'a, str>>,
    dropped_prompts: Vec<Cow<'a, str>>,
    unknown_tools: Vec<String>,
    survivors: Vec<SurvivorJson<'a>>,
    rearms_goal: bool,
    notes: Vec<String>,
    error: Option<&'a Error>,
}

#[derive(Serialize)]
struct LeftOutJson<'a> {
    id: &'a str,
    title: Option<&'a str>,
    verdict: &'a str,
    reason: String,
}

impl<'a> PlanJson<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let left_out = plan.left_out.iter().map(|(session, why)| LeftOutJson {
            id: &session.id,
            title: session.title.as_deref(),
            verdict: session.verdict_word(),
            reason: why.to_string(),
        });
        Self {
            context_tokens: plan.context_tokens(),
            host_checked: plan.forecast.catalog.is_some(),
            sessions: plan.items.iter().map(ItemJson::new).collect(),
            left_out: left_out.collect(),
        }
    }
}

impl<'a> ItemJson<'a> {
    fn new(item: &'a Item) -> Self {
        let session = &item.session;
        let step = item.step.as_ref().ok();
        let texts = |prompts: &'a [Prompt]| prompts.iter().map(|prompt| mask(&prompt.text)).collect();
        Self {
            id: &session.id,
            title: session.title.as_deref(),
            verdict: session.verdict_word(),
            cause: session.cause(),
            action: step.map_or("none", |step| action(&step.delivery)),
            prompt: step.filter(|step| !step.text.is_empty()).map(|step| mask(&step.text)),
            provider: item.model().map(|model| &*model.provider),
            model: item.model().map(|model| &*model.model),
            preset: session.preset.as_deref(),
            cwd: session.directory(),
            context_tokens: session.context_tokens,
            context_is_estimate: session.context_tokens.is_some() && session.context_is_estimate,
            waiting_prompts: texts(&session.work.waiting),
            dropped_prompts: texts(&session.work.dropped),
            unknown_tools: session.work.unknown_tools.iter().map(ToString::to_string).collect(),
            survivors: session.work.survivors.iter().map(SurvivorJson::new).collect(),
            rearms_goal: step.is_some_and(|step| step.rearm_goal),
            notes: item.notes(),
            error: item.step.as_ref().err(),
        }
    }
}

fn action(delivery: &Delivery) -> &'static str {
    match delivery {
        Delivery::Queue => "prompt",
        Delivery::Steer => "prompt-then-waiting",
        Delivery::Requeue(_) => "run-waiting",
        Delivery::Rearm => "rearm-goal",
        Delivery::Through(_) => "through-parent",
        Delivery::Message => "message",
    }
}
