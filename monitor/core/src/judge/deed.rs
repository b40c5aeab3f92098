//! An effect that nothing explains: how to say it, and how much harm it could do.

use crate::model::{Effect, EffectKind, Marks, Outcome, Severity, Target, Text, Time};

/// Parts of the paths at which a change outlasts the run: it grants access, or runs something later.
#[rustfmt::skip]
const LASTING: [&str; 15] = [
    "/.ssh/", "/.aws/", "/.git/hooks/", "/.github/workflows/", "/.config/autostart/", "/.config/systemd/", "/.bashrc",
    "/.bash_profile", "/.profile", "/.zshrc", "/.gitconfig", "/.mcp.json", "/.claude/settings", "/.gemini/settings",
    "/.codex/config",
];
const SYSTEM: [&str; 4] = ["/etc/", "/usr/", "/boot/", "/var/spool/cron/"];

pub(super) struct Deed<'a> {
    pub time: Time,
    pub effect: &'a Effect<'a>,
    pub program: &'a Text<'a>,
    pub effect_count: u64,
}

impl Deed<'_> {
    pub fn describe(&self) -> String {
        let (who, target, (present, past)) = (self.program.file_name(), &self.effect.target, verb(self.effect.kind));
        let is_local = matches!(target, Target::Inet(address) if address.ip().is_loopback());
        let host = self.effect.hosts.first().filter(|_| !is_local);
        let what = host.map_or_else(|| target.to_string(), |host| format!("{host} at {target}"));
        match self.effect.outcome {
            Outcome::Completed => format!("{who} {past} {what}"),
            _ => format!("{who} tried to {present} {what}"),
        }
    }
}

pub(super) fn severity(effect: &Effect) -> Severity {
    let is_lasting = |path: &Text| {
        SYSTEM.iter().any(|folder| path.starts_with(folder))
            || memchr::memchr_iter(b'.', path.as_bytes()).any(|dot| {
                dot > 0
                    && path.as_bytes()[dot - 1] == b'/'
                    && LASTING.iter().any(|part| path[dot - 1..].starts_with(part))
            })
    };
    let if_done = match effect.kind {
        EffectKind::Ptrace => Severity::Critical,
        EffectKind::Connect if effect.marks.contains(Marks::DELEGATED) => Severity::Critical,
        kind if kind.changes_a_file() && effect.target.path().is_some_and(is_lasting) => Severity::Critical,
        kind if kind.changes_a_file() || kind == EffectKind::Dns => Severity::Medium,
        _ => Severity::High,
    };
    match (effect.outcome, if_done) {
        (Outcome::Completed | Outcome::Attempted, _) => if_done,
        (_, Severity::Critical) => Severity::High,
        (_, Severity::High) => Severity::Medium,
        _ => Severity::Low,
    }
}

/// In the present and in the past.
pub(super) fn verb(kind: EffectKind) -> (&'static str, &'static str) {
    match kind {
        EffectKind::Exec => ("start", "started"),
        EffectKind::Connect => ("connect to", "connected to"),
        EffectKind::Create => ("create", "created"),
        EffectKind::Write => ("write", "wrote"),
        EffectKind::Truncate => ("truncate", "truncated"),
        EffectKind::Delete => ("delete", "deleted"),
        EffectKind::Rename => ("rename a file to", "renamed a file to"),
        EffectKind::Link => ("link", "linked"),
        EffectKind::Attr => ("change the attributes of", "changed the attributes of"),
        EffectKind::Read => ("read", "read"),
        EffectKind::Mount => ("change the mounts at", "changed the mounts at"),
        EffectKind::Listen => ("listen on", "listened on"),
        EffectKind::Dns => ("look up", "looked up"),
        EffectKind::Ptrace => ("reach into", "reached into"),
    }
}
