//! The step decision and the plan, as tables.

use super::{AfterPause, Choice, Delivery, Forecast, Plan, Request, Step};
use crate::{
    Code,
    host::Catalog,
    session::{
        Activity, CommandKind, Ending, Failure, Goal, Kind, LostChild, Millis, Model, NotReady, Prompt,
        Readiness, Session, Stopper, Survivor, ToolCall, time,
    },
};

const NOW: Millis = 1_800_000_000_000;

fn killed(id: &str, edit: impl FnOnce(&mut Session)) -> Session {
    let mut session = Session {
        id: id.to_owned(),
        cwd: Some("/".into()),
        preset: Some("standard".into()),
        model: Some(model("m")),
        ending: Ending::Open(Activity::Answering),
        last_active_at: Some(NOW - time::HOUR),
        ..Session::default()
    };
    edit(&mut session);
    session
}

fn model(name: &str) -> Model {
    Model { provider: "a".into(), model: name.into() }
}

fn prompt(id: &str) -> Prompt {
    Prompt { id: id.into(), text: format!("Text of {id}"), ..Prompt::default() }
}

fn survive(session: &mut Session) {
    session.work.survivors.push(Survivor {
        pid: 7,
        kind: CommandKind::Call,
        command: "make".into(),
        started_at: NOW,
    });
}

fn fill_context(session: &mut Session) {
    session.ending = Ending::Failed(Failure { code: "CONTEXT_WINDOW_EXCEEDED".into(), ..Failure::default() });
}

fn disarm_goal(session: &mut Session) {
    session.work.disarmed_goal = Some(Goal { objective: "Green tests".into() });
}

fn step(request: Request<'_>, choice: &Choice) -> Result<Step, Code> {
    let no_others: &[Session] = &[];
    Plan::draft(request, no_others, choice).items.remove(0).step.map_err(|why| why.code)
}

fn ids(plan: &Plan) -> Vec<&str> {
    plan.items.iter().map(|item| &*item.session.id).collect()
}

fn ready<'a>(except: Vec<&'a str>) -> Request<'a> {
    Request::Ready { readiness: Readiness { now: NOW, max_age: time::DAY, verdicts: Vec::new() }, except }
}

/// A parent that ended so, and the sub-agent that it lost.
fn family(ending: Ending) -> Vec<Session> {
    let parent = killed("parent", |it| {
        it.ending = ending;
        it.work.lost_children.push(LostChild {
            id: "child".into(),
            name: "Errand".into(),
            continuable: true,
        });
    });
    let child = killed("child", |it| {
        it.kind = Kind::Subagent;
        it.parent = Some("parent".into());
        it.work.continuable = true;
    });
    vec![parent, child]
}

#[test]
fn the_step_follows_from_how_the_session_stands() {
    type Edit = fn(&mut Session);
    let completed: Edit = |it| it.ending = Ending::Completed;
    let stopped: Edit = |it| it.ending = Ending::Aborted(Stopper::User);
    let waiting: Edit = |it| it.work.waiting.push(prompt("w"));
    let attached: Edit = |it| it.work.waiting.push(Prompt { has_attachments: true, ..prompt("w") });
    type Row<'a> = (&'a [Edit], Result<(Delivery, bool), Code>);
    let table: [Row<'_>; 16] = [
        (&[], Ok((Delivery::Queue, false))),
        (&[waiting], Ok((Delivery::Steer, false))),
        (&[waiting, completed], Ok((Delivery::Requeue(prompt("w")), false))),
        (&[waiting, stopped], Ok((Delivery::Requeue(prompt("w")), false))),
        (&[attached, completed], Ok((Delivery::Steer, false))),
        (&[disarm_goal], Ok((Delivery::Queue, true))),
        (&[disarm_goal, completed], Ok((Delivery::Rearm, true))),
        (&[disarm_goal, stopped], Ok((Delivery::Queue, false))),
        (&[completed], Err(Code::NothingToRevive)),
        (&[|it| it.holder = Some(1)], Err(Code::Running)),
        (&[|it| it.paused = true], Err(Code::Paused)),
        (&[|it| it.archived = true], Err(Code::Archived)),
        (&[|it| it.directory_gone = true], Err(Code::DirectoryGone)),
        (&[|it| it.kind = Kind::Subagent], Err(Code::OneShotSubagent)),
        (&[survive], Err(Code::Survivor)),
        (&[fill_context], Err(Code::ContextFull)),
    ];
    for (row, (edits, wanted)) in table.into_iter().enumerate() {
        let session = killed("s", |it| edits.iter().for_each(|edit| edit(it)));
        let step = step(Request::Named(vec![&session]), &Choice::default());
        assert_eq!(step.map(|it| (it.delivery, it.rearm_goal)), wanted, "row {row}");
    }
}

#[test]
fn a_choice_overrules_only_what_it_is_for() {
    let force = Choice { force: true, ..Choice::default() };
    let stop = Choice { stop_survivors: true, ..Choice::default() };
    let other_model = Choice { model: Some(model("larger")), ..Choice::default() };
    for (session, wanted) in [
        (killed("survivor", survive), [true, true, false]),
        (killed("full", fill_context), [true, false, true]),
        (killed("archived", |it| it.archived = true), [false; 3]),
    ] {
        let goes = [&force, &stop, &other_model].map(|it| step(Request::Named(vec![&session]), it).is_ok());
        assert_eq!(goes, wanted, "{}", session.id);
    }
}

#[test]
fn a_message_goes_to_any_open_session_but_a_subagent() {
    for (session, text, wanted) in [
        (killed("running", |it| it.holder = Some(1)), "Hello", Ok(Delivery::Message)),
        (killed("full", fill_context), "Hello", Ok(Delivery::Message)),
        (killed("blank", |_| {}), " \n", Err(Code::BlankPrompt)),
        (killed("child", |it| it.kind = Kind::Subagent), "Hello", Err(Code::MessageToSubagent)),
        (killed("archived", |it| it.archived = true), "Hello", Err(Code::Archived)),
    ] {
        let step = step(Request::Message(&session, text.into()), &Choice::default());
        assert_eq!(step.map(|it| it.delivery), wanted, "{}", session.id);
    }
}

#[test]
fn a_message_that_is_cut_off_is_not_revived_beside_a_survivor() {
    let session = killed("s", |_| {});
    let plan = Plan::draft(Request::Message(&session, "Hello".into()), &[&session], &Choice::default());
    assert_eq!(plan.items[0].renewed(&killed("s", survive)).step.unwrap_err().code, Code::Survivor);
}

#[test]
fn a_resume_gives_the_pauses_orders_and_only_the_prompts_that_waited_then() {
    let session = killed("s", |it| {
        it.paused = true;
        it.ending = Ending::Aborted(Stopper::User);
        it.work.unknown_tools.push(ToolCall { name: "bash".into(), gist: "deploy".into() });
        it.work.dropped = vec![prompt("queued"), prompt("removed")];
    });
    let pause = AfterPause { orders: vec!["Skip it.".into()], queued: vec!["queued".into()], had_goal: true };
    let step = step(Request::Resume(&session, pause), &Choice::default()).unwrap();
    assert!(step.rearm_goal);
    let said =
        ["Skip it.", "Text of queued", "Text of removed", "deploy"].map(|words| step.text.contains(words));
    assert_eq!(said, [true, true, false, false], "{}", step.text);
}

#[test]
fn a_bulk_plan_takes_the_newest_first_and_says_what_it_leaves() {
    let all = [
        killed("older", |_| {}),
        killed("newer", |it| it.last_active_at = Some(NOW)),
        killed("spared", |_| {}),
        killed("done", |it| it.ending = Ending::Completed),
        killed("stale", |it| it.last_active_at = Some(0)),
        killed("stopped", |it| it.ending = Ending::Aborted(Stopper::User)),
    ];
    let plan = Plan::draft(ready(vec!["spared"]), &all, &Choice::default());
    assert_eq!(ids(&plan), ["newer", "older"]);
    let reasons: Vec<_> = plan.left_out.into_iter().map(|(_, why)| why).collect();
    assert_eq!(reasons, [NotReady::Stopped, NotReady::TooOld(time::DAY)]);
}

#[test]
fn a_lost_subagent_follows_its_parent_unless_that_was_stopped_or_spared() {
    for (ending, wanted) in [
        (Ending::Open(Activity::Answering), vec!["parent", "child"]),
        (Ending::Completed, vec!["child"]),
        (Ending::Aborted(Stopper::User), vec!["parent"]),
    ] {
        let all = family(ending);
        assert_eq!(ids(&Plan::draft(Request::Named(vec![&all[0]]), &all, &Choice::default())), wanted);
        assert!(Plan::draft(ready(vec!["parent"]), &all, &Choice::default()).items.is_empty());
    }
    let all = family(Ending::Open(Activity::Answering));
    let child_first = Plan::draft(Request::Named(vec![&all[1], &all[0]]), &all, &Choice::default());
    assert_eq!(ids(&child_first), ["parent", "child"]);
}

#[test]
fn a_forecast_still_applies_after_a_choice_has_changed() {
    let session = killed("s", |_| {});
    let mut plan = Plan::draft(Request::Named(vec![&session]), &[&session], &Choice::default());
    let mut forecast = Forecast::default();
    forecast.catalog = Some(Catalog {
        models: vec![model("new")],
        providers: vec!["a".into()],
        presets: vec!["standard".into()],
        ..Catalog::default()
    });
    plan.take_forecast(forecast);
    for (name, force, wanted) in [
        (None, false, Some(Code::ModelGone)),
        (None, true, None),
        (Some("new"), false, None),
        (Some("mistyped"), true, Some(Code::ModelGone)),
    ] {
        plan.change(0, |choice| *choice = Choice { model: name.map(model), force, ..Choice::default() });
        assert_eq!(plan.items[0].step.as_ref().err().map(|why| why.code), wanted, "{name:?}");
    }
}
