//! Approvals and questions. They open only on a key, so that typing ahead can never answer one.

use crate::{
    host::asks::{Answer, Ask, AskEvent, Question, Reply, Request},
    session::text,
    tui::model::{App, Dialog, Effect, Form, Purpose},
};

/// In the order of the approval dialog, whose first row decides nothing.
pub const VERDICTS: [Option<Answer>; 3] = [None, Some(Answer::Allow), Some(Answer::Reject)];

impl App {
    pub(super) fn on_ask(&mut self, event: AskEvent) {
        match event {
            AskEvent::Asked(ask) => {
                self.asks.push(ask);
                self.effects.push(Effect::Bell);
            }
            AskEvent::Withdrawn(id) => {
                self.asks.retain(|ask| ask.id != id);
                if let Some(dialog) = &self.dialog
                    && let Purpose::Approve(ask) | Purpose::Question(ask, _) = &dialog.purpose
                    && ask.id == id
                {
                    self.dialog = None;
                    self.toast(say!("toast.answered-elsewhere"), false);
                }
            }
        }
    }

    pub(super) fn open_ask(&mut self) {
        let Some(ask) = self.next_ask().cloned() else { return };
        if matches!(ask.request, Request::Approval { .. }) {
            let session = self.session(&ask.session).cloned().map(Box::new);
            self.effects.push(Effect::FindCall(ask, session));
        } else {
            self.next_question(ask, Vec::new());
        }
    }

    /// The ask of the session under the cursor, or else the oldest.
    fn next_ask(&self) -> Option<&Ask> {
        if let Some(session) = self.current()
            && let Some(ask) = self.asks.iter().find(|ask| ask.session == session.id)
        {
            return Some(ask);
        }
        self.asks.first()
    }

    fn asker(&self, ask: &Ask) -> String {
        match self.session(&ask.session) {
            Some(session) => session.name(),
            None => text::line(&ask.session),
        }
    }

    pub(super) fn show_approval(&mut self, ask: Ask, arguments: Option<String>) {
        let Request::Approval { tool_name, reason, .. } = &ask.request else { return };
        if self.dialog.is_some() || !self.asks.contains(&ask) {
            return;
        }
        let wants = say!("ask.wants", tool = tool_name);
        let call = arguments.unwrap_or_else(|| say!("ask.no-arguments"));
        let reason = reason.as_deref().unwrap_or_default();
        let body = format!("{wants}\n\n{call}\n\n{reason}").trim_end().to_owned();
        let form = Form::pick(vec![say!("ask.later"), say!("ask.allow"), say!("ask.reject")], 0);
        self.dialog = Some(Dialog::new(self.asker(&ask), body, form, Purpose::Approve(ask)));
    }

    pub(super) fn next_question(&mut self, ask: Ask, replies: Vec<Reply>) {
        let Some(question) = ask.questions().get(replies.len()) else {
            return self.answer(ask, Answer::Replies(replies));
        };
        let form = form_for(question);
        let body = match &question.detail {
            Some(detail) => format!("{}\n\n{detail}", question.question),
            None => question.question.clone(),
        };
        self.dialog = Some(Dialog::new(self.asker(&ask), body, form, Purpose::Question(ask, replies)));
    }

    pub(super) fn on_reply(&mut self, asked: Dialog) {
        let Dialog { title, body, form, purpose: Purpose::Question(ask, mut replies), .. } = asked else {
            return;
        };
        let Some(question) = ask.questions().get(replies.len()) else { return };
        let reply = match form {
            Form::Text(editor) if !editor.value().trim().is_empty() => {
                Reply { own_words: Some(editor.value()), ..Reply::default() }
            }
            Form::Pick { cursor, ticked, .. } if cursor < question.options.len() => {
                Reply { selected: chosen_labels(question, cursor, ticked.as_deref()), own_words: None }
            }
            _ => {
                let purpose = Purpose::Question(ask, replies);
                self.dialog = Some(Dialog::new(title, body, Form::text(""), purpose));
                return;
            }
        };
        replies.push(reply);
        self.next_question(ask, replies);
    }

    pub(super) fn answer(&mut self, ask: Ask, answer: Answer) {
        self.asks.retain(|open| open.id != ask.id);
        self.live.update(&ask.session, crate::revive::Update::ToolDone { failed: false }, self.now);
        self.effects.push(Effect::Answer(ask, answer));
    }
}

fn form_for(question: &Question) -> Form {
    if question.options.is_empty() {
        return Form::text("");
    }
    let mut options = Vec::new();
    for option in &question.options {
        match &option.description {
            Some(description) => options.push(format!("{}: {description}", option.label)),
            None => options.push(option.label.clone()),
        }
    }
    options.push(say!("ask.own-words"));
    let ticked = if question.multi_select { Some(vec![false; question.options.len()]) } else { None };
    Form::Pick { options, cursor: 0, ticked }
}

/// The ticked options, or the one under the cursor if none is ticked.
fn chosen_labels(question: &Question, cursor: usize, ticked: Option<&[bool]>) -> Vec<String> {
    let mut labels = Vec::new();
    if let Some(ticked) = ticked
        && ticked.contains(&true)
    {
        for (at, option) in question.options.iter().enumerate() {
            if ticked[at] {
                labels.push(option.label.clone());
            }
        }
    } else {
        labels.push(question.options[cursor].label.clone());
    }
    labels
}
