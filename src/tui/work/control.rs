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
        Verb::Pause(mode) => control::pause(home, id, mode).await.map(|state| Some(state.to_string())),
        Verb::Cancel => control::cancel(home, id).await.map(Some),
        Verb::Resume(choice) => Ok(match control::resume(home, id, choice).await? {
            Resumed::Done(said) => Some(said),
            Resumed::Undecided(pause) => {
                post.send(Message::Undecided(id.to_owned(), pause.to_string()));
                None
            }
        }),
    }
}

pub async fn all(home: Home, ids: Vec<String>, verb: Verb, post: Post) {
    let mut results = Vec::new();
    // Stopping cannot wait its turn. Resuming may send a prompt, which only one may do at a time.
    for together in ids.chunks(if matches!(verb, Verb::Resume(_)) { 1 } else { ids.len().max(1) }) {
        results.extend(join_all(together.iter().map(|id| one(&home, id, verb, &post))).await);
    }
    let needs_plugin = |result: &Result<_>| result.as_ref().is_err_and(|why| why.is(Code::NeedsPlugin));
    let lacking: Vec<_> = ids
        .iter()
        .zip(&results)
        .filter(|(_, result)| needs_plugin(result))
        .map(|(id, _)| id.clone())
        .collect();
    results.retain(|result| !needs_plugin(result));
    if let (Verb::Pause(mode), false) = (verb, lacking.is_empty()) {
        post.send(Message::NeedsPlugin(lacking, mode));
    }
    let done: Vec<_> = results.iter().flatten().flatten().collect();
    match done[..] {
        [] => {}
        [only] => post.send(Message::Done(Ok(only.clone()))),
        _ => post.send(Message::Done(Ok(say!("toast.done-for", n = done.len())))),
    }
    if let Some(why) = results.into_iter().find_map(Result::err) {
        post.send(Message::Done(Err(why)));
    }
}
