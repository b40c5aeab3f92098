//! The command that eyewit watches: it acts each case in a child, and marks where the case's effects begin and end.
//!
//! It talks to the checker through pipes, which have no effects. The marks are folders, whose creation is one.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::cases;
use crate::evidence::Hooks;
use crate::expected::Expected;
use crate::rig::Request;
use crate::scene::Scene;
use crate::sys::{self, c};

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub hooks: Hooks,
    pub seed: u64,
    pub marks: PathBuf,
    pub parts: Vec<Part>,
}

/// A case on one file system.
#[derive(Serialize, Deserialize)]
pub struct Part {
    pub group: String,
    pub case: String,
    pub folder: PathBuf,
    /// Holds files that were there before the file system was mounted.
    pub stock: PathBuf,
}

/// From a case to the checker, with the number of its part.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Expect(Box<Expected>),
    /// A number for the case's verifier.
    Note(u64),
    /// Answered with one byte, once it is done.
    Ask(Request),
    Failed(String),
    Took(Duration),
}

pub struct Stage {
    pub plan: Plan,
    /// These stay usable whatever a case does to its root and its mounts.
    pub proc: File,
    marks: File,
    answers: File,
    messages: File,
}

pub fn act() -> Result<()> {
    let answers = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let messages = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let plan: Plan = serde_json::from_str(&io::stdin().lines().next().context("there is no plan on stdin")??)?;
    // The programs that cases run must not get at the pipes.
    sys!(SYS_dup3, &File::open("/dev/null")?, 0, 0)?;
    sys!(SYS_dup3, 2, 1, 0)?;
    sys!(SYS_prctl, libc::PR_SET_CHILD_SUBREAPER, 1)?;
    sys!(SYS_umask, 0o022)?;

    let stage = Stage { proc: File::open("/proc")?, marks: File::open(&plan.marks)?, plan, answers, messages };
    for (number, part) in stage.plan.parts.iter().enumerate() {
        let case = cases::find(&part.group, &part.case).context("the plan names an unknown case")?;
        fs::create_dir_all(&part.folder)?;
        std::env::set_current_dir(&part.folder)?;
        let (scene, began) = (Scene::new(&stage, number, part)?, Instant::now());
        if let Err(error) = scene.in_child(|| (case.act)(&scene)) {
            stage.send(number, &Message::Failed(format!("{error:#}")))?;
        }
        while sys::wait(-1).is_ok() {}
        stage.mark(number, "end")?;
        stage.send(number, &Message::Took(began.elapsed()))?;
    }
    Ok(())
}

pub fn mark_path(marks: &Path, part: usize, edge: &str) -> PathBuf {
    marks.join(format!("{part}-{edge}"))
}

impl Stage {
    pub fn mark(&self, part: usize, edge: &str) -> Result<()> {
        sys!(SYS_mkdirat, &self.marks, &c(mark_path(Path::new(""), part, edge)), 0o755)
            .context("cannot leave a mark")?;
        Ok(())
    }

    pub fn send(&self, part: usize, message: &Message) -> Result<()> {
        (&self.messages).write_all((serde_json::to_string(&(part, message))? + "\n").as_bytes())?;
        if let Message::Ask(_) = message {
            (&self.answers).read_exact(&mut [0]).context("the checker gave no answer")?;
        }
        Ok(())
    }
}
