//! Follows one prompt through a session's events: into the inbox, into a turn, and to that turn's end.

use crate::{
    host::follow::Live,
    revive::progress::Update,
    session::{Activity, Ending, Stopper, text},
    store::dsh::{
        data,
        row::{Row, Type},
    },
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Whereabouts {
    Unseen,
    Inbox {
        steers: bool,
        index: usize,
    },
    Taken,
    /// Deleted, unless it comes straight back: that is how DSH moves a prompt that the user steers in.
    Removed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum End {
    Turn(Ending),
    /// Another host has restored the session since, so the one that had the prompt died.
    Restarted,
}

/// What a session's events have shown of one prompt, known by its request id.
#[derive(Clone, Debug)]
pub struct Tracker {
    pub request_id: String,
    /// The first seq not yet seen, from which to follow again after a lost connection.
    pub next_seq: u64,
    pub answered: bool,
    pub end: Option<End>,
    whereabouts: Whereabouts,
    /// Prompts in line for a turn. Waking the inbox runs them all, so they are followed too.
    queued: usize,
    /// Whether the open turn began after our prompt arrived, and so is our doing.
    in_our_turn: bool,
    awaits_any_turn: bool,
}

impl Tracker {
    pub fn new(request_id: String, next_seq: u64, queued: usize) -> Self {
        let whereabouts = Whereabouts::Unseen;
        Self {
            request_id,
            next_seq,
            answered: false,
            end: None,
            whereabouts,
            queued,
            in_our_turn: false,
            awaits_any_turn: false,
        }
    }

    /// For a goal's round, which starts without a prompt of ours.
    pub fn await_any_turn(&mut self) {
        self.awaits_any_turn = true;
    }

    pub fn has_arrived(&self) -> bool {
        self.whereabouts != Whereabouts::Unseen
    }

    pub fn is_removed(&self) -> bool {
        self.whereabouts == Whereabouts::Removed
    }

    pub fn see(&mut self, live: Live, tell: &mut impl FnMut(Update)) {
        let update = match live {
            Live::Event(event) => match Row::parse(event.get().as_bytes()) {
                Some(row) if row.seq >= self.next_seq => {
                    self.next_seq = row.seq + 1;
                    self.event(&row, tell)
                }
                _ => None,
            },
            Live::Attempt => Some(Update::Attempt),
            Live::Text(words) => self.heard(tell, Some(Update::Text(words))),
            Live::Reasoning(words) => self.heard(tell, Some(Update::Reasoning(words))),
            Live::Output => self.heard(tell, None),
        };
        if self.in_our_turn
            && let Some(update) = update
        {
            tell(update);
        }
    }

    fn heard(&mut self, tell: &mut impl FnMut(Update), update: Option<Update>) -> Option<Update> {
        if self.in_our_turn && !self.answered {
            self.answered = true;
            tell(Update::Answering);
        }
        update
    }

    fn event(&mut self, row: &Row<'_>, tell: &mut impl FnMut(Update)) -> Option<Update> {
        match row.r#type {
            Type::Splice => self.splice(&row.parse_data()?),
            Type::TurnStart => {
                if self.awaits_any_turn {
                    self.whereabouts = Whereabouts::Taken;
                }
                self.in_our_turn = self.has_arrived();
            }
            Type::TurnEnd if self.has_arrived() => {
                let ending = row.parse_data::<data::TurnEnd>()?.ending(Activity::default);
                // After any other end, DSH leaves the inbox parked.
                let goes_on = matches!(ending, Ending::Completed | Ending::MaxTokens)
                    && (self.whereabouts != Whereabouts::Taken || self.queued > 0);
                // A message to a paused session makes the plugin end the held turn for it.
                let makes_way = ending == Ending::Aborted(Stopper::Hook) && !self.in_our_turn;
                self.end = match ending {
                    Ending::Interrupted(_) => Some(End::Restarted),
                    _ if goes_on || makes_way => None,
                    ending => Some(End::Turn(ending)),
                };
            }
            Type::EndSeed if self.has_arrived() => self.end = Some(End::Restarted),
            _ if !self.in_our_turn => {}
            // The whole reply replaces its streamed words, which also fills any gap in them.
            Type::AssistantMessage => {
                let said = crate::store::dsh::entries(row);
                self.heard(tell, None);
                tell(Update::Attempt);
                for entry in said {
                    tell(if entry.is_message() {
                        Update::Text(entry.text)
                    } else {
                        Update::Reasoning(entry.text)
                    });
                }
                return Some(Update::Committed);
            }
            Type::ToolCall => {
                let call = row.parse_data::<data::Call>()?.summary();
                return Some(if call.is_question() { Update::Asking(None) } else { Update::Tool(call) });
            }
            Type::ToolResult => {
                return Some(Update::ToolDone {
                    failed: row.parse_data::<data::Said>()?.message.outcome().1,
                });
            }
            Type::ApprovalAsked => {
                return Some(Update::Asking(Some(text::brief(
                    &row.parse_data::<data::Facts>()?.tool_name,
                    60,
                ))));
            }
            Type::Retry => return Some(Update::Retrying(row.parse_data::<data::Retry>()?.failure.into())),
            _ => {}
        }
        None
    }

    fn splice(&mut self, splice: &data::Splice<'_>) {
        if !splice.steers() {
            self.queued = (self.queued + splice.inserted.len()).saturating_sub(splice.removed_count);
        }
        let is_ours =
            |message: &data::Message<'_>| message.source.rpc_id.as_deref() == Some(&self.request_id);
        if let Some(offset) = splice.inserted.iter().position(is_ours) {
            self.whereabouts = Whereabouts::Inbox { steers: splice.steers(), index: splice.start + offset };
        } else if let Whereabouts::Inbox { steers, index } = self.whereabouts
            && steers == splice.steers()
            && index >= splice.start
        {
            if index - splice.start >= splice.removed_count {
                let index = index - splice.removed_count + splice.inserted.len();
                self.whereabouts = Whereabouts::Inbox { steers, index };
            } else if splice.cancels() {
                self.whereabouts = Whereabouts::Removed;
            } else {
                self.whereabouts = Whereabouts::Taken;
                self.in_our_turn = true;
            }
        }
    }
}

/// Whether these last events of a session leave a turn open.
pub fn is_mid_turn<'a>(recent: impl DoubleEndedIterator<Item = &'a str>) -> bool {
    // A compaction's summary is a message too, but may lie outside any turn.
    let rows = recent.filter_map(|event| Row::parse(event.as_bytes()));
    let mut types =
        rows.filter(|row| row.r#type != Type::UserMessage || !row.is_replacement()).map(|row| row.r#type);
    let telling = types.rfind(|it| {
        use Type::{
            AssistantMessage, RequestHeader, StepEnd, StepStart, ToolCall, TurnEnd, TurnStart, UserMessage,
        };
        matches!(
            it,
            TurnEnd
                | TurnStart
                | StepStart
                | StepEnd
                | UserMessage
                | AssistantMessage
                | ToolCall
                | RequestHeader
        )
    });
    telling.is_some_and(|last| last != Type::TurnEnd)
}

pub fn starts_turn(live: &Live) -> bool {
    let Live::Event(event) = live else { return false };
    Row::parse(event.get().as_bytes()).is_some_and(|row| row.r#type == Type::TurnStart)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json, value::RawValue};

    use super::*;

    type Event = (&'static str, Value);

    fn arrives(request: &str, start: usize) -> Event {
        let message = json!({"id": request, "source": {"kind": "user", "rpcId": request}, "content": []});
        ("agent/inbox/spliced", json!({"target": "next-turn", "start": start, "inserted": [message]}))
    }

    fn first_leaves(outcome: Option<&str>) -> Event {
        (
            "agent/inbox/spliced",
            json!({"target": "next-turn", "start": 0, "removedCount": 1, "outcome": outcome}),
        )
    }

    fn ends(kind: &str) -> Event {
        ("turn/end", json!({"reason": {"kind": kind}}))
    }

    fn track(events: &[Event]) -> Tracker {
        let mut tracker = Tracker::new("ours".into(), 0, 0);
        for (seq, (kind, data)) in events.iter().enumerate() {
            let row = format!(r#"{{"type":"{kind}","seq":{seq},"time":1,"data":{data}}}"#);
            tracker.see(Live::Event(RawValue::from_string(row).unwrap()), &mut |_| {});
        }
        tracker
    }

    #[test]
    fn a_prompt_is_followed_to_the_end_of_the_last_turn_that_it_leads_to() {
        let ours = || arrives("ours", 0);
        let taken = || first_leaves(None);
        let done = || ends("completed");
        let completed = Some(End::Turn(Ending::Completed));
        let table = [
            (vec![arrives("other", 0), taken(), done()], Whereabouts::Unseen, None),
            (vec![ours(), taken(), done()], Whereabouts::Taken, completed.clone()),
            (vec![ours(), first_leaves(Some("canceled"))], Whereabouts::Removed, None),
            (vec![ours(), taken(), arrives("later", 0), done()], Whereabouts::Taken, None),
            (
                vec![ours(), taken(), arrives("later", 0), done(), taken(), done()],
                Whereabouts::Taken,
                completed,
            ),
            (vec![ours(), taken(), ends("interrupted")], Whereabouts::Taken, Some(End::Restarted)),
            (
                vec![arrives("earlier", 0), arrives("ours", 1), taken(), done()],
                Whereabouts::Inbox { steers: false, index: 0 },
                None,
            ),
        ];
        for (row, (events, whereabouts, end)) in table.into_iter().enumerate() {
            let tracker = track(&events);
            assert_eq!((tracker.whereabouts, tracker.end), (whereabouts, end), "row {row}");
        }
    }

    #[test]
    fn only_words_in_our_own_turn_are_an_answer() {
        for (request, is_answered) in [("ours", true), ("other", false)] {
            let mut tracker = track(&[arrives(request, 0), first_leaves(None)]);
            tracker.see(Live::Text("Hello".into()), &mut |_| {});
            assert_eq!(tracker.answered, is_answered);
        }
    }
}
