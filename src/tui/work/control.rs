//! Pauses, resumes or cancels several sessions at once, and sums up how it went.

use futures_util::future::join_all;

use super::Post;
use crate::{
    Code, Result,
    control::{self, Resumed},
    home::Home,
    tui::{message::Message, model::Verb},
};

/// `None` if the user has been asked something instead.
async fn one(home: &Home, id: &str, verb: Verb, post: &Post) -> Result<Option<String>> {
    match verb {
        Verb::Pause(mode) => {
            let state = control::pause(home, id, mode).await?;
            Ok(Some(state.to_string()))
        }
        Verb::Cancel => control::cancel(home, id).await.map(Some),
        Verb::Resume(choice) => match control::resume(home, id, choice).await? {
            Resumed::Done(said) => Ok(Some(said)),
            Resumed::Undecided(pause) => {
                post.send(Message::Undecided(id.to_owned(), pause.to_string()));
                Ok(None)
            }
        },
    }
}

pub async fn all(home: Home, ids: Vec<String>, verb: Verb, post: Post) {
    let mut results = Vec::new();
    // Stopping cannot wait its turn. Resuming may send a prompt, which only one may do at a time.
    let at_once = if matches!(verb, Verb::Resume(_)) { 1 } else { ids.len().max(1) };
    for together in ids.chunks(at_once) {
        results.extend(join_all(together.iter().map(|id| one(&home, id, verb, &post))).await);
    }

    let mut done = Vec::new();
    let mut lacking_plugin = Vec::new();
    let mut failures = Vec::new();
    for (id, result) in ids.into_iter().zip(results) {
        match result {
            Ok(Some(said)) => done.push(said),
            Ok(None) => {}
            Err(why) if why.is(Code::NeedsPlugin) => lacking_plugin.push(id),
            Err(why) => failures.push(why),
        }
    }
    if let Verb::Pause(mode) = verb
        && !lacking_plugin.is_empty()
    {
        post.send(Message::NeedsPlugin(lacking_plugin, mode));
    }
    match done.as_slice() {
        [] => {}
        [only] => post.send(Message::Done(Ok(only.clone()))),
        _ => post.send(Message::Done(Ok(say!("toast.done-for", n = done.len())))),
    }
    if let Some(why) = failures.into_iter().next() {
        post.send(Message::Done(Err(why)));
    }
}
