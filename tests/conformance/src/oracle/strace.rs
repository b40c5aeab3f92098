//! Reading strace's log.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// With every byte of a string or a path in hexadecimal, no punctuation in the log comes from the traced program.
pub const COMMAND: &[&str] =
    &["strace", "--follow-forks", "--seccomp-bpf", "--decode-fds=path,dev", "--signal=none", "-xx", "-qq", "-s4"];

#[derive(Debug, PartialEq)]
pub struct Call {
    pub thread: u32,
    pub name: String,
    pub arguments: Vec<String>,
    /// What it returned, or the name of its error.
    pub result: Result<String, String>,
}

/// In the order in which they ended, but for a fork, which comes before all that its child does.
pub fn calls(log: &str) -> Result<Vec<Call>> {
    let (mut begun, mut calls) = (HashMap::new(), Vec::new());
    for (number, line) in log.lines().enumerate() {
        let (thread, text) = line.split_once(' ').with_context(|| format!("strace wrote {line:?}"))?;
        let (thread, text): (u32, _) = (thread.parse()?, text.trim_start());
        if let Some(start) = text.strip_suffix(" <unfinished ...>") {
            begun.insert(thread, (number, start));
            continue;
        }
        let (first_line, whole) = match text.split_once(" resumed>") {
            Some((_, end)) => begun.remove(&thread).map(|(line, start)| (line, format!("{start}{end}"))),
            None => Some((number, text.to_owned())),
        }
        .with_context(|| format!("strace resumed what it had not begun: {line}"))?;
        if let Some(call) = parse(thread, &whole) {
            calls.push((if call.is_fork() { first_line } else { number }, call));
        }
    }
    calls.sort_by_key(|(line, _)| *line);
    Ok(calls.into_iter().map(|(_, call)| call).collect())
}

/// `None` for a call that never returned.
fn parse(thread: u32, text: &str) -> Option<Call> {
    let (call, result) = text.rsplit_once(" = ").filter(|(_, result)| !result.starts_with('?'))?;
    let (name, list) = call.trim_end().strip_suffix(')')?.split_once('(')?;
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        depth == 0 && character == ','
    };
    let arguments = list.split(is_separator).map(|argument| argument.trim().to_owned()).collect();
    let error = result.strip_prefix("-1 ").and_then(|error| error.split(' ').next());
    Some(Call { thread, name: name.into(), arguments, result: error.map_or(Ok(result.into()), |it| Err(it.into())) })
}

impl Call {
    pub fn is_fork(&self) -> bool {
        matches!(&*self.name, "clone" | "clone3" | "fork" | "vfork")
    }

    pub fn mentions(&self, flag: &str) -> bool {
        let mut words = self.arguments.iter().flat_map(|it| it.split(|c: char| !(c.is_alphanumeric() || c == '_')));
        words.any(|word| word == flag)
    }
}

/// The bytes of the first string or descriptor's path in a piece of the log.
pub fn text(piece: &str) -> PathBuf {
    let run = piece.find('\\').and_then(|start| piece[start..].split(['"', '<', '>']).next()).unwrap_or_default();
    OsString::from_vec(run.split("\\x").filter_map(|digits| u8::from_str_radix(digits, 16).ok()).collect()).into()
}

#[test]
fn a_fork_comes_before_its_childs_calls() {
    let log =
        "1 vfork( <unfinished ...>\n2 mkdir(\"\\x61\", 0777) = -1 EEXIST (File exists)\n1 <... vfork resumed>) = 2\n";
    let calls = calls(log).unwrap();
    assert_eq!((&*calls[0].name, &calls[0].result), ("vfork", &Ok("2".into())));
    assert_eq!((text(&calls[1].arguments[0]), &calls[1].result), ("a".into(), &Err("EEXIST".into())));
}
