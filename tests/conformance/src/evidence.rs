//! Effects and findings as `--json` prints them. The suite shares no code with eyewit, and knows it only by these.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Hooks {
    Vfs,
    Syscall,
}

impl fmt::Display for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// The fields that say what happened, and who did it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Facts {
    pub kind: String,
    pub target: String,
    pub source: Option<String>,
    pub aspect: Option<String>,
    pub outcome: String,
    pub errno: Option<String>,
    #[serde(default)]
    pub marks: Vec<String>,
    pub host: Option<String>,
    pub hosts: Option<Vec<String>>,
    pub interpreter: Option<String>,
    pub file: Option<FileState>,
    pub pid: u32,
    pub ppid: u32,
    pub program: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FileState {
    pub device: String,
    pub inode: u64,
    pub existed: bool,
    pub size: Option<u64>,
    pub mode: Option<String>,
}

#[derive(Deserialize)]
pub struct Effect {
    #[serde(flatten)]
    pub facts: Facts,
    pub time: String,
    pub argv: Option<Vec<String>>,
    pub verdict: String,
    pub span_id: Option<String>,
    pub hooks: Option<Hooks>,
}

#[derive(Debug, Deserialize)]
pub struct Finding {
    pub kind: String,
    pub time: String,
    pub until: Option<String>,
    pub summary: String,
    pub effect_count: u64,
}

impl Facts {
    pub fn has(&self, mark: &str) -> bool {
        self.marks.iter().any(|its| its == mark)
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {:?}", self.kind, self.target)?;
        let details =
            [("source", &self.source), ("aspect", &self.aspect), ("host", &self.host), ("errno", &self.errno)];
        for (name, value) in details {
            value.iter().try_for_each(|value| write!(f, " {name}={value:?}"))?;
        }
        write!(f, " {} [{}] pid={}", self.outcome, self.marks.join(","), self.pid)
    }
}

/// A path as eyewit spells it: a backslash doubled, and a byte that is not UTF-8 as `\xNN`.
pub fn spell(path: &Path) -> String {
    let chunks = path.as_os_str().as_bytes().utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid().replace('\\', r"\\"), chunk.invalid().escape_ascii())).collect()
}
