//! Shapes that plugins wrote into logs before v3, and that DSH's migration refuses. They are no
//! damage: the DSH that wrote them still reads them.

use super::Mender;
use crate::{
    repair::log::object::Object,
    session::text,
    store::dsh::row::{Row, Type},
};

/// `SOURCE_KINDS` in `dsh-session-format-v2-to-v3`.
const SOURCE_KINDS: &str = "user plugin model tool agent-instructions session-reference team-message goal \
    skill-invocation skill-catalog coordinator subagent-report subagent-settled webhook agent-message";
/// Known to those formats, and retired since.
const RETIRED_TYPES: [&[u8]; 3] = [b"tool/code-dispatch", b"tool/code-dispatch-start", b"steering/message"];

impl Mender {
    pub(super) fn check_migration(&mut self, row: &Row<'_>, event: &mut Object<'_>) {
        if self.findings.unmigratable.is_some() {
            return;
        }
        let at = self.at;
        let data = event.child("data");
        self.findings.unmigratable = match row.r#type {
            Type::Unknown if !RETIRED_TYPES.contains(&row.name) && !row.name.starts_with(b"compact/") => {
                Some(say!("unmigratable.event", at = at, name = text::brief(&row.name(), 80)))
            }
            Type::UserMessage => data.and_then(|message| refused_source(message, at)),
            Type::Splice => data
                .and_then(|data| data.list("inserted"))
                .and_then(|messages| messages.iter_mut().find_map(|message| refused_source(message, at))),
            _ => None,
        };
    }
}

fn refused_source(message: &mut Object<'_>, at: u64) -> Option<String> {
    let source = message.child("source")?;
    let kind = source.text("kind");
    let form = source.text("form");
    let plugin = source.text("plugin");
    if !SOURCE_KINDS.split(' ').any(|known| *known == *kind) {
        return Some(say!("unmigratable.source", at = at, name = text::brief(&kind, 80)));
    }
    let is_allowed = |key: &&str| match *key {
        "kind" | "plugin" | "form" => true,
        "sections" => matches!(&*form, "" | "snapshot"),
        "summary" => matches!(&*form, "" | "notice"),
        "compactionId" | "sourceCommandId" => &*plugin == "compact",
        _ => false,
    };
    let extra = source.keys().find(|key| &*kind == "plugin" && !is_allowed(key))?;
    Some(say!(
        "unmigratable.member",
        at = at,
        name = text::brief(extra, 80),
        plugin = text::brief(&plugin, 80)
    ))
}
