//! The one value behind a dry run, the review screen and the real run.

use std::{
    borrow::Borrow,
    collections::{HashMap, HashSet},
};

use serde_json::{Value, json};

use super::{
    Forecast,
    step::{self, Delivery, Step},
};
use crate::{
    Code, Result,
    session::{Hold, Kind, Model, Prompt, Readiness, Session, Survivor, Verdict, text},
    state::{Config, Dirs},
};

/// What the user may change about a revive.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    /// Replaces the resume prompt. The facts are still added.
    pub prompt: Option<String>,
    pub model: Option<Model>,
    pub resend_dropped: bool,
    /// Goes ahead where failure is likely but not certain, or beside a surviving call.
    pub force: bool,
    /// Ends the session's survivors first.
    pub stop_survivors: bool,
}

impl Choice {
    /// As it stands before the user has changed anything.
    pub fn configured(config: &Config) -> Self {
        Self { prompt: config.resume_prompt.clone(), ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Item {
    pub session: Session,
    pub choice: Choice,
    /// What will be sent, or why not.
    pub step: Result<Step>,
    /// A sub-agent's parent as it stood when the plan was made.
    pub(super) parent: Option<Box<Session>>,
    /// No change of choice alters the step.
    is_final: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub items: Vec<Item>,
    /// Revivable sessions that a bulk choice did not take.
    pub left_out: Vec<(Session, Hold)>,
    pub forecast: Forecast,
}

impl Item {
    pub fn revive(session: Session, choice: Choice) -> Self {
        Self { step: step::decide(&session, &choice), session, choice, parent: None, is_final: false }
    }

    /// Sends the user's own words. A running session takes them as its next turn.
    pub fn message(session: Session, text: String, model: Option<Model>) -> Self {
        let choice = Choice { model, force: true, ..Choice::default() };
        let step = step::check_open(&session, &choice).and_then(|()| match session.kind {
            _ if text.trim().is_empty() => Err(error!(BlankPrompt)),
            Kind::Subagent => Err(error!(MessageToSubagent)),
            _ => Ok(Step { delivery: Delivery::Message, text, rearm_goal: false }),
        });
        Self { session, choice, step, parent: None, is_final: true }
    }

    pub fn is_message(&self) -> bool {
        self.step.as_ref().is_ok_and(|step| step.delivery == Delivery::Message)
    }

    /// Whether [`Choice::force`] would overrule what stands in its way.
    pub fn can_be_forced(&self) -> bool {
        let Err(why) = &self.step else { return false };
        matches!(
            why.code,
            Code::ContextFull
                | Code::ModelGone
                | Code::Survivor
                | Code::UnknownEvent
                | Code::EnteredDirectoryGone
        )
    }

    /// The same choice, for the session as it is now.
    pub fn renewed(&self, session: Session) -> Self {
        Self { parent: self.parent.clone(), ..Self::revive(session, self.choice.clone()) }
    }

    /// For a reason that the session alone does not show.
    pub fn refuse(&mut self, why: crate::Error) {
        (self.step, self.is_final) = (Err(why), true);
    }

    /// The model that will answer, where the log or the user names one.
    pub fn model(&self) -> Option<&Model> {
        self.new_model().or(self.session.model.as_ref())
    }

    /// DSH offers no way to change a sub-agent's model.
    pub fn new_model(&self) -> Option<&Model> {
        let differs = |model: &&Model| Some(*model) != self.session.model.as_ref();
        self.choice.model.as_ref().filter(differs).filter(|_| self.session.kind != Kind::Subagent)
    }

    /// The parent through which a sub-agent is reached.
    pub fn through(&self) -> Option<&str> {
        self.session.parent.as_deref().filter(|_| self.session.kind == Kind::Subagent)
    }

    /// Prompts that the user removed, or that a shutdown did.
    pub fn dropped(&self) -> impl Iterator<Item = &Prompt> {
        self.session.work.dropped_by_user()
    }

    /// Where the prompt goes: model, preset, directory and the size of the context.
    pub fn destination(&self, dirs: &Dirs) -> String {
        let session = &self.session;
        let mut parts = vec![
            self.model().map_or_else(|| say!("plan.default-model"), ToString::to_string),
            session.preset.clone().unwrap_or_else(|| say!("plan.default-preset")),
        ];
        parts.extend(session.settings.notable());
        parts.extend(session.directory().map(|directory| dirs.abbreviate(directory)));
        parts.extend(session.context_size().map(|tokens| say!("plan.context", tokens = tokens)));
        text::line(&parts.join(" · "))
    }

    /// What the user should know before saying yes.
    pub fn notes(&self) -> Vec<String> {
        let (session, Ok(step)) = (&self.session, &self.step) else { return Vec::new() };
        let brief = |prompt: &Prompt| text::brief(&prompt.text, 160);
        let mut notes = Vec::from_iter(match &step.delivery {
            Delivery::Requeue(_) => Some(say!("note.only-waiting")),
            Delivery::Through(_) => Some(say!("note.through-parent")),
            _ => None,
        });
        notes.extend(session.work.unknown_tools.iter().map(|call| say!("note.unknown-tool", call = call)));
        notes.extend(session.successor_warning());
        notes.extend(session.work.unapproved.iter().map(|it| say!("note.unapproved", call = it.call)));
        let survivor = if self.choice.stop_survivors { "note.survivor-stopped" } else { "note.survivor" };
        notes.extend(session.work.survivors.iter().map(|it| say!(survivor, survivor = it)));
        notes.extend(session.work.waiting.iter().map(|prompt| say!("note.waiting", text = brief(prompt))));
        let dropped = if self.choice.resend_dropped { "note.resent" } else { "note.dropped" };
        notes.extend(self.dropped().map(|prompt| say!(dropped, text = brief(prompt))));
        let goal = session.work.disarmed_goal.as_ref().filter(|_| step.rearm_goal);
        notes.extend(goal.map(|goal| say!("note.goal", goal = goal.objective)));
        notes.extend(session.preset.is_none().then(|| say!("note.no-preset")));
        notes.extend(
            session.format.needs_migration().then(|| say!("note.old-format", format = session.format)),
        );
        notes
    }

    fn json(&self) -> Value {
        let (session, step) = (&self.session, self.step.as_ref().ok());
        let texts = |prompts: &[Prompt]| {
            prompts.iter().map(|it| crate::session::mask(&it.text).into_owned()).collect::<Vec<_>>()
        };
        json!({
            "id": session.id, "title": session.title, "verdict": session.verdict_word(), "cause": session.cause(),
            "action": step.map_or("none", |step| step.delivery.word()),
            "prompt": step.filter(|step| !step.text.is_empty()).map(|step| crate::session::mask(&step.text)),
            "provider": self.model().map(|it| &it.provider), "model": self.model().map(|it| &it.model),
            "preset": session.preset, "cwd": session.directory(), "context_tokens": session.context_tokens,
            "context_is_estimate": session.context_tokens.is_some() && session.context_is_estimate,
            "waiting_prompts": texts(&session.work.waiting), "dropped_prompts": texts(&session.work.dropped),
            "unknown_tools": session.work.unknown_tools.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "survivors": session.work.survivors.iter().map(Survivor::json).collect::<Vec<_>>(),
            "rearms_goal": step.is_some_and(|step| step.rearm_goal),
            "notes": self.notes(), "error": self.step.as_ref().err(),
        })
    }
}

impl Plan {
    /// For sessions chosen by name or by hand. Their lost sub-agents are found in `all`.
    pub fn of<'a, S: Borrow<Session>>(
        chosen: impl IntoIterator<Item = &'a Session>,
        all: &[S],
        choice: &Choice,
    ) -> Self {
        let by_id: HashMap<&str, &Session> = all.iter().map(|it| (&*it.borrow().id, it.borrow())).collect();
        let chosen: Vec<&Session> = chosen.into_iter().collect();
        let chosen_ids: HashSet<&str> = chosen.iter().map(|session| &*session.id).collect();
        let mut planned = HashSet::new();
        let mut items = Vec::new();
        // Parents first, so that the order in which sessions were named changes nothing.
        let (children, parents): (Vec<&Session>, Vec<_>) =
            chosen.iter().partition(|it| it.kind == Kind::Subagent);
        for session in parents.into_iter().chain(children) {
            if !planned.insert(&*session.id) {
                continue;
            }
            let mut item = Item::revive(session.clone(), choice.clone());
            let parent = item.through().and_then(|id| by_id.get(id).copied());
            if parent.is_some_and(|parent| parent.kind == Kind::Subagent) {
                item.refuse(error!(NestedSubagent));
            }
            item.parent = parent.cloned().map(Box::new);
            // Whoever stopped a session did not mean its sub-agents to start again either.
            let brings_children =
                item.step.is_ok() && session.kind != Kind::Subagent && !session.was_stopped_on_purpose();
            let mut children = Vec::new();
            for lost in session.work.lost_children.iter().filter(|lost| lost.continuable) {
                let Some(&child) = by_id.get(&*lost.id) else { continue };
                if (brings_children || chosen_ids.contains(&*lost.id)) && planned.insert(&*child.id) {
                    let item = Item::revive(child.clone(), Choice { model: None, ..choice.clone() });
                    children.push(Item { parent: Some(Box::new(session.clone())), ..item });
                }
            }
            // A sub-agent that finishes wakes its parent, so a parent that only waited needs no prompt.
            let only_waits = session.verdict() == Verdict::Completed
                && !step::needs_telling(session)
                && session.work.disarmed_goal.is_none();
            if children.is_empty() || !only_waits {
                items.push(item);
            }
            items.extend(children);
        }
        Self { items, ..Self::default() }
    }

    /// The sessions of which only DSH can say whether their logs open.
    pub fn doubtful(&self) -> Vec<String> {
        let sessions = self.items.iter().map(|item| &item.session);
        sessions.filter(|it| it.has_unknown_event && !it.is_live()).map(|it| it.id.clone()).collect()
    }

    /// For every ready session, newest first.
    pub fn bulk<S: Borrow<Session>>(all: &[S], readiness: &Readiness, choice: &Choice) -> Self {
        let mut revivable: Vec<&Session> =
            all.iter().map(Borrow::borrow).filter(|it| it.is_revivable()).collect();
        // Old formats go last: a DSH that cannot migrate them would halt the batch on their account.
        revivable
            .sort_by_key(|it| (it.format.needs_migration(), std::cmp::Reverse(it.last_active_at), &it.id));
        let (mut taken, mut left_out) = (Vec::new(), Vec::new());
        for session in revivable {
            match readiness.hold(session) {
                None => taken.push(session),
                Some(Hold::Obstacle(_)) if step::check_open(session, choice).is_ok() => taken.push(session),
                // Going on beside a survivor is for a session that is named.
                Some(Hold::Survivor(_)) if choice.stop_survivors => taken.push(session),
                Some(Hold::NotWanted | Hold::Subagent) => {}
                Some(hold) => left_out.push((session.clone(), hold)),
            }
        }
        Self { left_out, ..Self::of(taken, all, choice) }
    }

    pub fn message(session: Session, text: String, model: Option<Model>) -> Self {
        Self { items: vec![Item::message(session, text, model)], ..Self::default() }
    }

    /// Adds the failures that the host and the process table foretell.
    pub fn apply(&mut self, forecast: Forecast) {
        self.forecast = forecast;
        (0..self.items.len()).for_each(|index| self.change(index, |_| {}));
    }

    /// Changes the choice for one row, and decides its step again.
    pub fn change(&mut self, index: usize, change: impl FnOnce(&mut Choice)) {
        let item = &mut self.items[index];
        change(&mut item.choice);
        if !item.is_final {
            item.step = step::decide(&item.session, &item.choice);
        }
        if let Some(failure) = self.forecast.failure(item).filter(|_| item.step.is_ok()) {
            item.step = Err(failure);
        }
    }

    /// In bulk, a row that is bound to fail is not ready, and so is no failure of the batch.
    /// A missing key is the host's fault and not the session's, so those rows stay, and fail.
    pub fn leave_out_failures(&mut self) {
        let is_hopeless =
            |item: &mut Item| item.step.as_ref().is_err_and(|why| !why.is(Code::ProviderUnavailable));
        for Item { session, step, .. } in self.items.extract_if(.., is_hopeless) {
            self.left_out.extend(step.err().map(|error| (session, Hold::Obstacle(error))));
        }
    }

    pub fn sendable(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.step.is_ok())
    }

    /// The context that the first requests will carry between them.
    pub fn context_tokens(&self) -> u64 {
        self.sendable().filter_map(|item| item.session.context_tokens).fold(0, u64::saturating_add)
    }

    pub fn summary(&self) -> String {
        match (self.sendable().count(), self.context_tokens()) {
            (0, _) => say!("plan.nothing"),
            (n, 0) => count!("plan.summary", n),
            (n, tokens) => format!(
                "{} · {}",
                count!("plan.summary", n),
                say!("plan.context", tokens = text::tokens(tokens))
            ),
        }
    }

    pub fn json(&self) -> Value {
        let left_out = |(session, hold): &(Session, Hold)| json!({"id": session.id, "title": session.title, "verdict": session.verdict_word(), "reason": hold.to_string()});
        json!({
            "schema": 1, "event": "plan", "context_tokens": self.context_tokens(),
            "host_checked": self.forecast.catalog.is_some(),
            "sessions": self.items.iter().map(Item::json).collect::<Vec<_>>(),
            "left_out": self.left_out.iter().map(left_out).collect::<Vec<_>>(),
        })
    }
}
