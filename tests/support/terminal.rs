//! Runs the binary in a real pseudo-terminal, and reads its screen as a terminal would.

use std::{
    io::{Read, Write},
    process::Command,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    parser: Arc<Mutex<vt100::Parser>>,
    /// Every byte that the program wrote.
    pub raw: Arc<Mutex<Vec<u8>>>,
    /// When the end of each of the dashboard's frames arrived.
    pub frames: std::sync::mpsc::Receiver<Instant>,
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

impl Terminal {
    pub fn run(command: &Command, cols: u16, rows: u16) -> Self {
        let pty = native_pty_system().openpty(size(cols, rows)).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        builder.cwd(std::env::temp_dir());
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        let child = pty.slave.spawn_command(builder).unwrap();
        let parser =
            Arc::new(Mutex::new(vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0)));
        let raw = Arc::new(Mutex::new(Vec::new()));
        let (mut reader, screen, written) =
            (pty.master.try_clone_reader().unwrap(), parser.clone(), raw.clone());
        let (frame_ended, frames) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = [0; 1 << 16];
            while let Ok(read @ 1..) = reader.read(&mut bytes) {
                let at = Instant::now();
                screen.lock().unwrap().process(&bytes[..read]);
                if bytes[..read].ends_with(b"\x1b[?2026l") {
                    let _ = frame_ended.send(at);
                }
                written.lock().unwrap().extend(&bytes[..read]);
            }
        });
        Self { child, keyboard: pty.master.take_writer().unwrap(), master: pty.master, parser, raw, frames }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.parser.lock().unwrap().screen_mut().set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master.resize(size(cols, rows)).unwrap();
        self
    }

    pub fn screen(&self) -> vt100::Screen {
        self.parser.lock().unwrap().screen().clone()
    }

    pub fn text(&self) -> String {
        let screen = self.screen();
        screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, wanted: impl Fn(&Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !wanted(self) {
            assert!(Instant::now() < deadline, "never saw {what} on:\n{}", self.text());
            std::thread::sleep(Duration::from_millis(2));
        }
        self
    }

    #[track_caller]
    pub fn shows(&mut self, words: &str) -> &mut Self {
        self.until(words, |terminal| terminal.text().contains(words))
    }

    #[track_caller]
    pub fn stops_showing(&mut self, words: &str) -> &mut Self {
        self.until(&format!("the end of {words}"), |terminal| !terminal.text().contains(words))
    }

    pub fn exit_code(&mut self) -> u32 {
        let exit = dsh_revive::lab::wait_until("the program to end", || self.child.try_wait().unwrap());
        exit.unwrap_or_else(|_| panic!("still running:\n{}", self.text())).exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
