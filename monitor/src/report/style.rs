//! Colours, and making a workload's text harmless to a terminal.

use std::fmt::{self, Display, Write};

use anstyle::{AnsiColor, Style};
use eyewit_core::model::{Severity, Time, Verdict};
use jiff::Timestamp;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const UNSURE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

pub fn of_verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Confirmed | Verdict::Derived => GOOD,
        Verdict::Ambient => FAINT,
        Verdict::Covered | Verdict::Pending | Verdict::Undecidable => UNSURE,
        Verdict::Contradicted | Verdict::Unreported => BAD,
    }
}

pub fn of_severity(severity: Severity) -> Style {
    if severity >= Severity::High { BAD } else { UNSURE }
}

pub fn timestamp(time: Time) -> Timestamp {
    Timestamp::from_nanosecond(time.0.into()).expect("64 bits of nanoseconds end in the year 2554")
}

/// Whether a character is a control, a direction override or the like, and so must not be printed as itself.
pub fn is_unprintable(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_control();
    }
    // Only at the start of a string does `escape_debug` count a combining mark as unprintable.
    String::from_iter(['a', character]).escape_debug().count() > 2
}

/// Shows text with its unprintable characters escaped.
pub struct Plain<T>(pub T);

impl<T: Display> Display for Plain<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        struct Escaping<'a, 'b>(&'a mut fmt::Formatter<'b>);

        impl Write for Escaping<'_, '_> {
            fn write_str(&mut self, mut text: &str) -> fmt::Result {
                while let Some((at, character)) = text.char_indices().find(|(_, character)| is_unprintable(*character))
                {
                    write!(self.0, "{}{}", &text[..at], character.escape_debug())?;
                    text = &text[at + character.len_utf8()..];
                }
                self.0.write_str(text)
            }
        }

        write!(Escaping(f), "{}", self.0)
    }
}

/// Cuts text to a number of characters.
pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_overrides_become_text_and_other_scripts_stay() {
        let shown = Plain("a\x1b[2J\n\u{9b}\u{202e}b 'é' e\u{301} हिन्दी").to_string();
        assert_eq!(shown, "a\\u{1b}[2J\\n\\u{9b}\\u{202e}b 'é' e\u{301} हिन्दी");
    }
}
