//! Starting, stopping and logging in to the host.

use crate::tui::model::{App, Dialog, Effect, Form, HostChoice, HostState, Purpose, Tone};

impl App {
    pub(super) fn on_host(&mut self, state: HostState) {
        if let (HostState::Starting, HostState::Up { address, ours: true, .. }) = (&self.host, &state) {
            self.live.started_host = Some(address.clone());
        }
        // A new connection is asked everything again.
        self.asks.clear();
        self.dialog.take_if(|dialog| matches!(dialog.purpose, Purpose::Approve(_) | Purpose::Question(..)));
        self.host = state;
        if let Some(review) = self.review_mut() {
            let doubtful = review.plan.doubtful();
            self.effects.push(Effect::Forecast(doubtful));
        }
    }

    pub(super) fn open_host_menu(&mut self) {
        use HostChoice::{Open, Paste, Plugin, Start, Stop};
        let (body, choices) = match &self.host {
            HostState::Up { address, ours: true, .. } => {
                (say!("host.up", address = address), vec![Open, Stop])
            }
            HostState::Up { address, .. } => (say!("host.up", address = address), vec![Open, Paste]),
            HostState::NeedsLogin => (say!("dialog.login-hint"), vec![Paste, Plugin]),
            HostState::Trouble(error) => (error.to_string(), vec![Paste]),
            HostState::Starting => (say!("notice.starting-host"), vec![Stop]),
            HostState::Looking | HostState::Down => (say!("dialog.no-host"), vec![Start, Paste]),
        };
        let options =
            choices.iter().map(|choice| say!(format!("host-menu.{}", <&str>::from(choice)))).collect();
        self.dialog =
            Some(Dialog::new(say!("dialog.host"), body, Form::pick(options, 0), Purpose::HostMenu(choices)));
    }

    pub(super) fn choose_for_host(&mut self, choice: HostChoice) {
        match choice {
            HostChoice::Start => self.effects.push(Effect::StartHost(None)),
            HostChoice::Plugin => self.install_plugin(Vec::new(), None),
            HostChoice::Open => self.effects.push(Effect::OpenBrowser),
            HostChoice::Paste => {
                let form = Form::Secret(tui_input::Input::default());
                self.dialog =
                    Some(Dialog::new(say!("dialog.login"), say!("host.paste"), form, Purpose::Connect));
            }
            HostChoice::Stop => {
                self.dialog = Some(Dialog::new(
                    say!("dialog.host"),
                    say!("dialog.stop-host"),
                    Form::YesNo,
                    Purpose::StopHost,
                ));
            }
        }
    }

    pub(super) fn install_plugin(&mut self, then_pause: Vec<String>, mode: Option<crate::control::Mode>) {
        self.toast_in(Tone::UnderWay, say!("toast.installing"));
        self.effects.push(Effect::InstallPlugin(then_pause, mode));
    }

    pub(super) fn ask_for_profile(&mut self) {
        let names = crate::host::profile::startable(&self.setup);
        let form = Form::pick(names.clone(), 0);
        self.show_in_turn(Dialog::new(
            say!("dialog.host"),
            say!("dialog.profile"),
            form,
            Purpose::Profile(names),
        ));
    }

    pub(super) fn ask_for_login(&mut self) {
        self.host = HostState::NeedsLogin;
        self.open_host_menu();
    }

    /// For a choice that only a host can offer. A review never starts one unasked.
    pub(super) fn ask_for_host(&mut self) {
        if self.host == HostState::Down {
            self.dialog = Some(Dialog::new(
                say!("dialog.host"),
                say!("dialog.start-host"),
                Form::YesNo,
                Purpose::StartHost,
            ));
        } else {
            self.open_host_menu();
        }
    }
}
