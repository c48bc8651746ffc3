//! What can be done without the plugin: stop the turn, and note what that cut off.

use std::{collections::HashMap, time::Duration};

use serde_json::value::RawValue;

use crate::{
    Code, Result,
    home::Home,
    host::{
        Client, Mux,
        follow::{Following, Live},
    },
    session::{Activity, Ending, Kind, Session},
    state::{
        files,
        pause::{self, CallState, Mode, Pause, PausedCall, Stage},
    },
    store::dsh::{
        data, peek,
        row::{Row, Type},
    },
};

/// How long a tool gets to obey its abort before we answer without it.
const STOP_WAIT: Duration = Duration::from_secs(5);
const NEVER_STARTED: &[u8] = br#""ABORTED_BEFORE_DISPATCH""#;

/// DSH lets only its parent stop a sub-agent.
fn check(session: &Session) -> Result<()> {
    if session.kind == Kind::Subagent { Err(error!(ControlSubagent)) } else { Ok(()) }
}

async fn stop(client: &Client, id: &str) -> Result<()> {
    client
        .cancel(id)
        .await
        .map_err(|why| if why.is(Code::UnknownToHost) { error!(RunsElsewhere) } else { why })
}

pub async fn cancel(home: &Home, session: &Session) -> Result<()> {
    check(session)?;
    stop(&home.peek_host().await?.required()?, &session.id).await
}

/// `None` if the turn finished first.
pub async fn pause(home: &Home, session: &Session, mode: Mode) -> Result<Option<Pause>> {
    check(session)?;
    if mode != Mode::Force {
        return Err(error!(NeedsPlugin));
    }
    let id = &session.id;
    let client = home.peek_host().await?.required()?;
    let mux = Mux::connect(&client).await?;
    let mut following = Following::open(&client, &mux, id, None, u64::MAX).await?;
    let mut turn = Turn::default();
    for event in &following.recent {
        turn.see(event);
    }
    turn.ending = None;
    turn.is_stopping = true;

    // First, so that a crash from here on still leaves it paused.
    turn.record().save(&home.setup, id)?;
    if let Err(why) = stop(&client, id).await {
        files::remove(&pause::file(&home.setup, id))?;
        return Err(why);
    }
    let to_its_end = async {
        while let (None, Ok(live)) = (&turn.ending, following.next().await) {
            if let Live::Event(event) = live {
                turn.see(&event);
            }
        }
    };
    let _ = tokio::time::timeout(STOP_WAIT, to_its_end).await;
    if turn.ending == Some(Ending::Completed) {
        return files::remove(&pause::file(&home.setup, id)).map(|()| None);
    }
    let pause = turn.record();
    pause.save(&home.setup, id).map(|()| Some(pause))
}

#[derive(Default)]
struct Turn {
    calls: Vec<(Vec<u8>, PausedCall)>,
    /// The call that each approval is about.
    approvals: HashMap<String, Vec<u8>>,
    is_stopping: bool,
    ending: Option<Ending>,
}

impl Turn {
    fn record(&self) -> Pause {
        let stage = if self.ending.is_some() { Stage::Stopped } else { Stage::Stopping };
        Pause {
            tools: self.calls.iter().map(|(_, call)| call.clone()).collect(),
            ..Pause::new(Mode::Force, stage)
        }
    }

    fn see(&mut self, event: &RawValue) -> Option<()> {
        let row = Row::parse(event.get().as_bytes())?;
        let place = |calls: &[(Vec<u8>, PausedCall)]| {
            let id = peek::call_id(&row)?;
            calls.iter().position(|(known, _)| *known == *id)
        };
        match row.r#type {
            Type::ToolCall => {
                let data::Call { name, arguments, .. } = row.parse_data()?;
                let name = name.into_string();
                let arguments = arguments.into_string();
                let call = PausedCall { name, arguments, state: CallState::Interrupted };
                self.calls.push((peek::call_id(&row)?.into_owned(), call));
            }
            Type::ApprovalAsked => {
                let at = place(&self.calls)?;
                self.calls[at].1.state = CallState::Held;
                self.approvals.insert(row.parse_data::<data::Approval>()?.id, self.calls[at].0.clone());
            }
            // The stop decides an approval too, and so does a refusal.
            Type::ApprovalDecided => {
                let approval = row.parse_data().filter(data::Approval::is_allowed)?;
                let allowed = self.approvals.remove(&approval.id)?;
                self.calls.iter_mut().find(|(id, _)| *id == allowed)?.1.state = CallState::Interrupted;
            }
            Type::ToolResult => {
                let at = place(&self.calls)?;
                if !self.is_stopping || !row.parse_data::<data::Said>()?.message.outcome().1 {
                    self.calls.remove(at);
                } else if memchr::memmem::find(row.line, NEVER_STARTED).is_some() {
                    self.calls[at].1.state = CallState::Held;
                }
            }
            Type::TurnEnd => self.ending = Some(row.parse_data::<data::TurnEnd>()?.ending(Activity::default)),
            _ => {}
        }
        Some(())
    }
}
