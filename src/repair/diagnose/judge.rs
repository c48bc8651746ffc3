//! Lets the user's own DSH judge the logs that break only a rule of the DSH that we know.

use super::scratch::{LARGEST_CHECKED, Scratch};
use crate::{
    Result,
    host::{Client, Found, profile},
    repair::{Check, Diagnosis, Doctor, Fault, FaultKind, ReasonKind, Remedy, log::header},
    session::{Damage, Session},
    state::checkups::{Checkup, Checkups},
    store::{dsh::layout, pass::Stamp},
};

/// About how many times its size a log decodes to.
const EXPANSION: u64 = 8;

enum Judgement {
    Opens,
    Refused,
    /// A fresh DSH refuses it, but the user's has plugins or is another build.
    NeedsHost,
    /// No DSH could be asked, for this reason.
    Unasked(String),
}

/// The two that can be asked, each found or started when it is first needed.
struct Judges<'a> {
    doctor: &'a Doctor,
    host: Option<Option<Client>>,
    scratch: Option<Result<Scratch>>,
}

impl Doctor {
    /// Makes diagnoses final, and saves for the list what they add to a scan. It changes no log.
    pub async fn consult(&self, mut diagnoses: Vec<Diagnosis>) -> Vec<Diagnosis> {
        let mut judges = Judges { doctor: self, host: None, scratch: None };
        let mut news = Vec::new();
        for diagnosis in &mut diagnoses {
            let mut checkup = None;
            if diagnosis.doubt.is_some() {
                match judges.judge(diagnosis).await {
                    Judgement::Opens => {
                        checkup = scanned_damage(&diagnosis.session).map(Checkup::Opens);
                        *diagnosis = Diagnosis::of(&diagnosis.session, Remedy::NotNeeded, None);
                    }
                    Judgement::NeedsHost => {
                        let reason = Some(ReasonKind::NeedsHost.saying(say!("reason.needs-host")));
                        *diagnosis = Diagnosis::of(&diagnosis.session, Remedy::AskHost, reason);
                    }
                    Judgement::Refused => diagnosis.doubt = None,
                    Judgement::Unasked(why) => {
                        diagnosis.doubt = Some(say!("repair.unsure-because", why = why))
                    }
                }
            }
            if let (Some(fault), None, Some(stamp)) =
                (diagnosis.faults.first(), &diagnosis.doubt, Stamp::at(&diagnosis.session.path))
                && scanned_damage(&diagnosis.session).is_none()
            {
                checkup = Some(Checkup::Faulty(as_damage(fault), stamp));
            }
            news.push((diagnosis.session.path.clone(), checkup));
        }
        Checkups::update(&self.home.setup, news);
        diagnoses
    }
}

fn scanned_damage(session: &Session) -> Option<Damage> {
    session.damage.clone().filter(|damage| !matches!(damage, Damage::Diagnosed { .. }))
}

fn as_damage(fault: &Fault) -> Damage {
    Damage::Diagnosed {
        kind: fault.kind.to_string(),
        at: fault.at,
        detail: fault.detail.clone(),
        is_doubtful: fault.kind.is_doubtful(),
    }
}

impl Judges<'_> {
    async fn judge(&mut self, diagnosis: &Diagnosis) -> Judgement {
        let session = &diagnosis.session;
        // A host that has the session loaded answers from memory, which says nothing of the log.
        if !session.is_live()
            && let Some(host) = self.host().await
            && let Some(opens) = host.opens(&session.id).await
        {
            return if opens { Judgement::Opens } else { Judgement::Refused };
        }
        let is_novelty = |fault: &Fault| matches!(fault.kind, FaultKind::UnknownEvent | FaultKind::BadHeader);
        let may_know_more = profile::may_know_more(&self.doctor.home.setup.homes.dsh);
        match self.in_scratch(session).await {
            Ok(Check::Opened) => Judgement::Opens,
            _ if may_know_more && diagnosis.faults.iter().any(is_novelty) && !session.is_live() => {
                Judgement::NeedsHost
            }
            Err(_) if may_know_more && diagnosis.faults.iter().any(is_novelty) => {
                Judgement::Unasked(say!("check.loaded"))
            }
            Ok(Check::NotMade(why)) => Judgement::Unasked(why),
            Err(_) => Judgement::Refused,
        }
    }

    async fn host(&mut self) -> Option<&Client> {
        if self.host.is_none() {
            self.host = Some(self.doctor.home.peek_host().await.ok().and_then(Found::client));
        }
        self.host.as_ref()?.as_ref()
    }

    async fn in_scratch(&mut self, session: &Session) -> Result<Check> {
        let name = session.path.file_name().and_then(|name| layout::parse_log_name(name.to_str()?));
        let (Some((_, encoding)), Some(header)) = (name, header::read(&session.path)) else {
            return Err(error!(LogGone));
        };
        if let Some(why) = self.doctor.installed.cannot_check() {
            return Ok(Check::NotMade(why));
        }
        if session.bytes.saturating_mul(EXPANSION) > LARGEST_CHECKED {
            return Ok(Check::NotMade(say!("check.too-large")));
        }
        match Scratch::once(&mut self.scratch, &self.doctor.home.setup).await {
            Ok(scratch) => scratch.check(&session.path, encoding, &header).await,
            Err(why) => Ok(Check::NotMade(why.message.clone())),
        }
    }
}
