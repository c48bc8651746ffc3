//! Messages in, frames out, with the clock held still.

use crate::support::{Home, log::Log};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use dsh_revive::{
    home::{self, Change},
    revive::{self, Outcome, Update},
    session::{Ending, Source, ToolCall, time::MINUTE},
    store::{
        self,
        transcript::{Place as Position, Progress},
    },
    tui::{
        keymap::Keymap,
        message::Message,
        model::{App, Effect, HostState, Side},
        theme::Theme,
        view,
    },
};
use insta::assert_snapshot;
use ratatui::{
    Terminal,
    backend::TestBackend,
    buffer::Buffer,
    layout::Rect,
    style::{Color, Modifier},
};
use serde_json::json;
use unicode_width::UnicodeWidthStr;

const NOW: i64 = 1_798_880_000_000;

struct Screen {
    app: App,
    home: Home,
}

fn save_sessions(home: &Home) {
    let log = |id, minutes: i64| Log::at(id, NOW - minutes * MINUTE - 9000);
    let reply = "Plan:\n\n1. Run `migrate.sh`\n2. Seed **200** products\n\n```sh\n./seed.sh --small\n```";
    log("migrate", 4)
        .ask("Run the migration, then seed")
        .answer(reply)
        .call("c", "./migrate.sh")
        .title("Migrate and seed")
        .save(home);
    log("export", 5)
        .with("agentPreset", "minimal")
        .ask("重构导出")
        .queue("再加一个测试")
        .title("重构订单导出任务 🚨")
        .save(home);
    log("guide", 130)
        .with("cwd", "/usr")
        .ask("Write the guide")
        .fail("QUOTA", 402)
        .title("Migration guide")
        .save(home);
    log("slow", 6).turn("Find the slow queries", "I will wait.").title("Slow queries").save(home);
    let child = log("child", 6).with("origin", "subagent").with("parentSession", "slow");
    child
        .row("subagent/descriptor", json!({"mode": "continuable"}))
        .ask("Time them")
        .title("Time each query")
        .save(home);
    log("orm", 300).ask("Replace it").stop().title("Replace the ORM").save(home);
    log("moved", 20).with("cwd", "/no/such/place").ask("Go").save(home);
    log("paging", 1500).turn("Add paging", "Done.").title("Paginate orders endpoint").save(home);
}

impl Screen {
    fn loading(width: u16, height: u16, theme: &str) -> Self {
        let home = Home::new();
        let app = App::new(
            home.setup(),
            Theme::built_in(theme).unwrap(),
            Keymap::default(),
            Rect::new(0, 0, width, height),
            NOW,
        );
        Self { app, home }
    }

    fn new(width: u16, height: u16, theme: &str) -> Self {
        let mut screen = Self::loading(width, height, theme);
        save_sessions(&screen.home);
        screen.rescan().send(Message::Host(HostState::Down));
        screen
    }

    fn rescan(&mut self) -> &mut Self {
        for source in [Source::Dsh, Source::Codex] {
            self.send(Message::Disk(
                source,
                Change::All(home::Home::new(self.app.setup.clone()).scan(&[source]).into()),
            ));
        }
        self
    }

    fn send(&mut self, message: Message) -> &mut Self {
        self.app.update(message);
        self.app.settle();
        self
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\r' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                '\t' => KeyCode::Tab,
                key => KeyCode::Char(key),
            };
            self.send(Message::Terminal(Event::Key(KeyEvent::from(code))));
        }
        self
    }

    fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) -> &mut Self {
        self.send(Message::Terminal(Event::Mouse(MouseEvent {
            kind,
            column,
            row,
            modifiers: KeyModifiers::NONE,
        })))
    }

    fn tell(&mut self, id: &str, update: Update) -> &mut Self {
        self.send(Message::Batch(revive::Event::Session { id: id.to_owned(), update }))
    }

    fn open_transcript(&mut self) -> &mut Self {
        let session = self.press("\r").app.current().unwrap().clone();
        let page = store::open_transcript(&session)
            .unwrap()
            .page_before(Position::END, &Progress::default())
            .unwrap();
        self.send(Message::Page { id: session.id, side: Side::End, page: Ok(page) })
    }

    fn buffer(&self) -> Buffer {
        let mut terminal =
            Terminal::new(TestBackend::new(self.app.area.width, self.app.area.height)).unwrap();
        terminal.draw(|frame| view::draw(&self.app, frame)).unwrap().buffer.clone()
    }

    fn text(&self) -> String {
        let buffer = self.buffer();
        let line = |cells: &[ratatui::buffer::Cell]| {
            let (mut line, mut at) = (String::new(), 0);
            while let Some(cell) = cells.get(at) {
                line += cell.symbol();
                at += cell.symbol().width().max(1);
            }
            line.trim_end().to_owned() + "\n"
        };
        buffer.content.chunks(buffer.area.width.into()).map(line).collect()
    }

    fn cursor(&self) -> &str {
        &self.app.current().unwrap().id
    }

    /// The prompts of the plans that were handed over to be run.
    fn sent(&self) -> Vec<(&str, &str)> {
        let plans = self
            .app
            .effects
            .iter()
            .filter_map(|effect| if let Effect::Run(rescue) = effect { Some(rescue) } else { None });
        plans
            .flat_map(|rescue| &rescue.plan.items)
            .map(|item| (&*item.session.id, &*item.step.as_ref().unwrap().text))
            .collect()
    }
}

#[test]
fn the_list_fits_a_small_and_a_wide_screen() {
    assert_snapshot!("list_80x24", Screen::new(80, 24, "dark").press("a").text());
    assert_snapshot!("list_wide_grouped", Screen::new(200, 18, "dark").press("jjlb").text());
}

#[test]
fn loading_shows_progress_and_rows_as_they_come() {
    let mut screen = Screen::loading(80, 14, "dark");
    save_sessions(&screen.home);
    let first = home::Home::new(screen.app.setup.clone()).find("migrate").unwrap();
    assert_snapshot!(
        "loading",
        screen.send(Message::Disk(Source::Dsh, Change::Found(Some(Box::new(first)), 4))).text()
    );
}

#[test]
fn an_empty_home_says_where_we_looked() {
    let text = Screen::loading(160, 14, "dark").rescan().text();
    assert!(text.contains("No DSH home found") && text.contains(".dsh/sessions"), "{text}");
}

#[test]
fn the_review_shows_the_plan_and_runs_exactly_what_it_shows() {
    let mut screen = Screen::new(100, 26, "dark");
    assert_snapshot!("review", screen.press("ajjjj r").text());
    assert!(screen.press("\x1b").sent().is_empty());
    screen.press("rjdjeGo on\rjdjdy");
    assert_eq!(screen.sent(), [("export", "Go on")]);
}

#[test]
fn reviving_one_row_moves_on_to_the_next_while_that_is_ready() {
    let mut screen = Screen::new(80, 24, "dark");
    assert_eq!(screen.press("ry").cursor(), "export");
    assert_eq!(screen.press("jjry").cursor(), "guide");
    assert_eq!(screen.sent().iter().map(|sent| sent.0).collect::<Vec<_>>(), ["migrate", "guide"]);
}

#[test]
fn a_failure_that_the_host_foretells_is_counted_and_goes_to_the_top_of_the_review() {
    let mut screen = Screen::new(100, 26, "dark");
    let model = "deepseek-official/deepseek-flash".parse::<dsh_revive::session::Model>().unwrap();
    let mut forecast = revive::Forecast::default();
    forecast.catalog = Some(dsh_revive::host::Catalog {
        providers: vec![model.provider.clone()],
        models: vec![model],
        presets: vec!["standard".into()],
        ..Default::default()
    });
    let text = screen.press("ar").send(Message::Forecast(forecast)).text();
    assert!(
        text.contains("1 cannot be revived") && text.lines().nth(4).unwrap().contains("needs a hand-over"),
        "{text}"
    );
    assert_eq!(screen.cursor(), "migrate");
}

#[test]
fn a_transcript_opened_from_the_review_goes_back_to_it_with_its_changes() {
    let mut screen = Screen::new(100, 26, "dark");
    assert!(screen.press("ardjeGo on\r").open_transcript().text().contains("重构导出"));
    assert!(screen.press("y").sent().is_empty());
    screen.press("\x1bjdjdy");
    assert_eq!(screen.sent(), [("export", "Go on")]);
}

#[test]
fn the_live_pane_shows_each_stage_and_quitting_with_rows_unsent_asks() {
    let mut screen = Screen::new(80, 24, "dark");
    screen
        .press("ary")
        .tell("migrate", Update::Tool(ToolCall::new("bash", r#"{"command": "./migrate.sh --status"}"#)));
    screen
        .tell("export", Update::Text("导出任务已改为分批处理".into()))
        .tell("child", Update::Done(Outcome::Ended(Ending::Completed)));
    assert_snapshot!("live_80x24", screen.text());
    assert_snapshot!("quit_with_rows_unsent", screen.press("q").text());
    let quits = |screen: &Screen| screen.app.effects.iter().any(|effect| matches!(effect, Effect::Quit));
    assert!(!quits(screen.press("n")));
    assert!(quits(screen.press("qy")));
}

#[test]
fn a_turn_that_the_user_stops_is_not_called_failed() {
    let stopped = Outcome::Ended(Ending::Aborted(dsh_revive::session::Stopper::User));
    let report = revive::Report { outcomes: vec![("migrate".into(), stopped.clone())], is_message: false };
    let mut screen = Screen::new(80, 24, "dark");
    screen.press("ry").tell("migrate", Update::Done(stopped));
    let text = screen.send(Message::BatchEnded(Vec::new(), Ok(report))).text();
    assert!(
        text.contains("1 stopped ─") && text.contains("1 stopped by you") && !text.contains("failed"),
        "{text}"
    );
}

#[test]
fn the_transcript_renders_markdown_and_colours_each_speaker() {
    let mut screen = Screen::new(70, 18, "dark");
    assert_snapshot!("transcript", screen.open_transcript().text());
    let (buffer, theme) = (screen.buffer(), &screen.app.theme);
    let colours: Vec<_> = buffer
        .area
        .rows()
        .map(|row| &buffer[(2, row.y)])
        .filter(|cell| ["y", "m", "t"].contains(&cell.symbol()))
        .map(|cell| Some(cell.fg))
        .collect();
    assert_eq!(colours, [theme.user.fg, theme.assistant.fg, theme.tool.fg]);
}

#[test]
fn help_comes_from_the_keymap() {
    assert_snapshot!("help", Screen::new(140, 26, "dark").press("?").text());
}

#[test]
fn the_cursor_stays_on_its_session_while_the_list_changes() {
    let mut screen = Screen::new(80, 24, "dark");
    assert_eq!(screen.press("jjj").cursor(), "guide");
    Log::at("new", NOW).ask("Go").save(&screen.home);
    assert_eq!(screen.rescan().cursor(), "guide");
    assert_eq!(screen.press("sjj\r").cursor(), "guide");
    assert_eq!(screen.press("/orm").cursor(), "orm");
    assert_eq!(screen.press("\x1b").cursor(), "orm");
}

#[test]
fn a_search_narrows_what_a_selects_and_a_bad_term_keeps_the_list() {
    let mut screen = Screen::new(100, 24, "dark");
    assert!(screen.press("/migr is:x").text().contains("is:x is unknown"));
    screen.press("\x1b/migr\rary");
    assert_eq!(screen.sent().iter().map(|sent| sent.0).collect::<Vec<_>>(), ["migrate", "guide"]);
}

#[test]
fn the_mouse_moves_selects_sorts_and_presses_footer_keys() {
    let (mut screen, click) = (Screen::new(80, 24, "dark"), MouseEventKind::Down(MouseButton::Left));
    assert_eq!(screen.mouse(click, 30, 5).cursor(), "export");
    assert_eq!(screen.mouse(MouseEventKind::ScrollDown, 30, 5).cursor(), "moved");
    assert!(screen.mouse(click, 3, 4).text().contains("1 selected"));
    assert!(screen.mouse(click, 22, 3).text().contains("TITLE↓"));
    let revive_at = screen.text().lines().last().unwrap().find("r revive").unwrap();
    assert!(screen.mouse(click, revive_at as u16, 23).text().contains("Review"));
}

#[test]
fn a_paste_is_never_taken_for_keys() {
    let mut screen = Screen::new(80, 24, "dark");
    assert!(screen.send(Message::Terminal(Event::Paste("ary".into()))).sent().is_empty());
}

#[test]
fn monochrome_has_no_colour_and_still_marks_the_cursor() {
    let buffer = Screen::new(80, 24, "mono").press("ary").buffer();
    assert!(buffer.content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
    assert!(
        buffer[(10, 4)].modifier.contains(Modifier::REVERSED)
            && !buffer[(10, 5)].modifier.contains(Modifier::REVERSED)
    );
}

#[test]
fn no_keys_at_any_size_panic_or_let_an_escape_through() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut screen = Screen::new(80, 24, "dark");
    let nasty = "\x1b]0;x\x07\u{202e}<b>&#27;[2J 重构 👨‍👩‍👧\n> > > 1. - `a`\t";
    Log::at(nasty, NOW)
        .with("agentPreset", nasty)
        .turn(nasty, nasty)
        .ask(nasty)
        .call("c", nasty)
        .title(nasty)
        .save(&screen.home);
    screen.rescan().open_transcript();
    for _ in 0..3000 {
        match random.u8(..12) {
            0 => screen.send(Message::Terminal(Event::Resize(random.u16(1..220), random.u16(1..50)))),
            1 => screen.mouse(MouseEventKind::Down(MouseButton::Left), random.u16(..220), random.u16(..50)),
            2 => screen.tell(nasty, Update::Text(nasty.to_owned())),
            _ => screen.press(
                &random
                    .choice(
                        "jjkkgG aarryy\r\r\x1b\x1b\x1b\t/?sSblh12mefdEtHpPuxz".chars().collect::<Vec<_>>(),
                    )
                    .unwrap()
                    .to_string(),
            ),
        };
        assert!(!screen.text().contains(['\x1b', '\x07', '\u{202e}']));
    }
}

fn sent_prompts(screen: &Screen) -> Vec<String> {
    let plans = screen
        .app
        .effects
        .iter()
        .filter_map(|it| if let Effect::Run(rescue) = it { Some(rescue) } else { None });
    plans.flat_map(|rescue| &rescue.plan.items).map(|item| item.step.clone().unwrap().text).collect()
}

#[test]
fn the_editor_keeps_lines_and_only_enter_closes_it() {
    let mut screen = Screen::new(80, 24, "dark");
    let key = |code, modifiers| Message::Terminal(Event::Key(KeyEvent::new(code, modifiers)));
    screen.press("re").press("First").send(key(KeyCode::Enter, KeyModifiers::ALT)).press("yes");
    screen.send(key(KeyCode::Char('j'), KeyModifiers::CONTROL));
    screen.send(Message::Terminal(Event::Paste("fn main() {\r\n\tgo();\x1b\r\n}".to_owned())));
    assert!(sent_prompts(&screen).is_empty());
    screen.press("\ry");
    assert!(sent_prompts(&screen)[0].starts_with("First\nyes\nfn main() {\n\tgo();\n}\n\n"));

    let mut screen = Screen::new(80, 24, "dark");
    screen.press("m").send(Message::Terminal(Event::Paste("a\n  b".to_owned()))).press("\r");
    assert_eq!(sent_prompts(&screen), ["a\n  b"]);
}

#[test]
fn no_key_acts_while_the_window_is_too_small_to_show_it() {
    let mut screen = Screen::new(80, 24, "dark");
    screen.press("r").send(Message::Terminal(Event::Resize(30, 8))).press("yary");
    assert!(sent_prompts(&screen).is_empty());
    screen.send(Message::Terminal(Event::Resize(80, 24))).press("y");
    assert_eq!(sent_prompts(&screen).len(), 1);
}
