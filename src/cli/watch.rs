use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{
    Exit,
    progress::{self, Printer},
};
use crate::{
    Result,
    home::Home,
    json::WatchJson,
    revive::watch::{News, Watch},
    session::{Millis, time},
    state::Setup,
};

/// Revive by itself after each crash
#[derive(clap::Args)]
pub struct Args {
    /// Also start DSH whenever it is down, except after `host stop`
    #[arg(long)]
    restart_host: bool,
    /// Look once at a host that is up, revive what is due, and leave
    #[arg(long, conflicts_with = "restart_host")]
    once: bool,
    /// Wait this long after a host appears [default: startup_delay, 5s]
    #[arg(long, value_parser = time::parse_span, value_name = "5s")]
    startup_delay: Option<Millis>,
    /// Send this in place of "Continue"
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
}

pub async fn run(mut setup: Setup, args: Args, json: bool) -> Result<Exit> {
    if args.prompt.as_ref().is_some_and(|prompt| prompt.trim().is_empty()) {
        return Err(error!(BlankPrompt));
    }
    let config = &mut setup.config;
    config.startup_delay = args.startup_delay.unwrap_or(config.startup_delay);
    config.resume_prompt = args.prompt.or(config.resume_prompt.take());
    let printer = Arc::new(Printer::new(json));
    let for_news = printer.clone();
    let tell = move |news: News| {
        if let News::Reviving(plan) = &news {
            for_news.introduce(plan);
        }
        for_news.emit(WatchJson::new(&news), &format!("{}  {news}", time::local(time::now())));
    };
    let watch = Watch {
        home: Home::new(setup),
        restart_host: args.restart_host,
        tell: Arc::new(tell),
        sink: Arc::new(move |event| printer.print(event)),
        leave: CancellationToken::new(),
    };
    progress::cancel_on_signal(watch.leave.clone())?;
    if args.once {
        return Ok(Exit::failed_if(watch.run_once().await?.has_failures()));
    }
    watch.run().await;
    Ok(Exit::Done)
}
