//! Approvals and questions. They open only on a key, so that typing ahead can never answer one.

use crate::{
    host::asks::{Answer, Ask, AskEvent, Reply, Request},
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
                let is_open = |it: &mut Dialog| matches!(&it.purpose, Purpose::Approve(ask) | Purpose::Question(ask, _) if ask.id == id);
                if self.dialog.take_if(is_open).is_some() {
                    self.toast(say!("toast.answered-elsewhere"), false);
                }
            }
        }
    }

    pub(super) fn open_ask(&mut self) {
        let of_current =
            self.current().and_then(|session| self.asks.iter().find(|ask| ask.session == session.id));
        let Some(ask) = of_current.or(self.asks.first()).cloned() else { return };
        if matches!(ask.request, Request::Approval { .. }) {
            let session = self.session(&ask.session).cloned().map(Box::new);
            self.effects.push(Effect::FindCall(ask, session));
        } else {
            self.next_question(ask, Vec::new());
        }
    }

    fn asker(&self, ask: &Ask) -> String {
        self.session(&ask.session).map_or_else(|| text::line(&ask.session), |session| session.name())
    }

    pub(super) fn show_approval(&mut self, ask: Ask, arguments: Option<String>) {
        let Request::Approval { tool_name, reason, .. } = &ask.request else { return };
        if self.dialog.is_none() && self.asks.contains(&ask) {
            let call = arguments.unwrap_or_else(|| say!("ask.no-arguments"));
            let body = format!(
                "{}\n\n{call}\n\n{}",
                say!("ask.wants", tool = tool_name),
                reason.as_deref().unwrap_or_default()
            );
            let form = Form::pick(vec![say!("ask.later"), say!("ask.allow"), say!("ask.reject")], 0);
            self.dialog =
                Some(Dialog::new(self.asker(&ask), body.trim_end().to_owned(), form, Purpose::Approve(ask)));
        }
    }

    pub(super) fn next_question(&mut self, ask: Ask, replies: Vec<Reply>) {
        let Some(question) = ask.questions().get(replies.len()) else {
            return self.answer(ask, Answer::Replies(replies));
        };
        let offered = question.options.iter().map(|option| match &option.description {
            Some(description) => format!("{}: {description}", option.label),
            None => option.label.clone(),
        });
        let options: Vec<_> = offered.chain([say!("ask.own-words")]).collect();
        let form = match question.options.len() {
            0 => Form::text(""),
            count => {
                Form::Pick { options, cursor: 0, ticked: question.multi_select.then(|| vec![false; count]) }
            }
        };
        let body = [Some(&*question.question), question.detail.as_deref()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n\n");
        self.dialog = Some(Dialog::new(self.asker(&ask), body, form, Purpose::Question(ask, replies)));
    }

    pub(super) fn on_reply(&mut self, asked: Dialog) {
        let Dialog { title, body, form, purpose: Purpose::Question(ask, mut replies), .. } = asked else {
            return;
        };
        let Some(question) = ask.questions().get(replies.len()) else { return };
        replies.push(match form {
            Form::Text(editor) if !editor.value().trim().is_empty() => {
                Reply { own_words: Some(editor.value()), ..Reply::default() }
            }
            Form::Pick { cursor, ticked, .. } if cursor < question.options.len() => {
                let ticked = ticked.filter(|ticked| ticked.contains(&true));
                let is_chosen = |at: usize| ticked.as_ref().map_or(at == cursor, |ticked| ticked[at]);
                let chosen = question.options.iter().enumerate().filter(|(at, _)| is_chosen(*at));
                Reply { selected: chosen.map(|(_, option)| option.label.clone()).collect(), own_words: None }
            }
            _ => {
                return self.dialog =
                    Some(Dialog::new(title, body, Form::text(""), Purpose::Question(ask, replies)));
            }
        });
        self.next_question(ask, replies);
    }

    pub(super) fn answer(&mut self, ask: Ask, answer: Answer) {
        self.asks.retain(|open| open.id != ask.id);
        self.live.update(&ask.session, crate::revive::Update::ToolDone { failed: false }, self.now);
        self.effects.push(Effect::Answer(ask, answer));
    }
}
