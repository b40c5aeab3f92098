//! A command on its way from being put together, through running, to having finished.

use std::{
    ffi::{OsStr, OsString},
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdin, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::{PATIENCE, python};

#[must_use]
pub struct Job {
    folder: PathBuf,
    words: Vec<OsString>,
    operands: Vec<OsString>,
    variables: Vec<(String, OsString)>,
}

pub struct Running {
    child: Child,
    stdout: Lines,
    stderr: Lines,
}

pub struct Finished {
    pub status: ExitStatus,
    /// Without the lines that were taken while it ran.
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// A thread empties the pipe, so that the command never waits for the test.
struct Lines(Receiver<Vec<u8>>);

fn owned(words: impl IntoIterator<Item: AsRef<OsStr>>) -> impl Iterator<Item = OsString> {
    words.into_iter().map(|word| word.as_ref().to_owned())
}

impl Job {
    pub(super) fn new(folder: &Path, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        Self { folder: folder.to_owned(), words: owned(words).collect(), operands: Vec::new(), variables: Vec::new() }
    }

    /// Words that go before the `--`.
    pub fn options(mut self, options: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.words.extend(owned(options));
        self
    }

    pub fn operands(mut self, operands: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.operands.extend(owned(operands));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Lets the command's own status through, whatever is found.
    pub fn never_failing(self) -> Self {
        self.options(["--fail-on", "never"])
    }

    /// Starts it from a shell script, in which it is `"$@"`.
    pub fn in_shell(self, script: &str) -> Self {
        self.through(["sh", "-c", script, "sh"])
    }

    /// Starts it on a pseudo-terminal, whose screen becomes the job's stdout.
    pub fn on_terminal(self) -> Self {
        let spawn = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        self.through([&python(), "-I", "-S", "-c", spawn])
    }

    fn through(mut self, wrapper: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.words.splice(..0, owned(wrapper));
        self
    }

    pub fn start(self) -> Running {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).args(self.operands).current_dir(self.folder).env_clear().envs(self.variables);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (Lines::of(child.stdout.take().unwrap()), Lines::of(child.stderr.take().unwrap()));
        Running { child, stdout, stderr }
    }

    /// Starts it, and waits for its first line: a puppet's `pause()`.
    #[track_caller]
    pub fn until_paused(self) -> Running {
        let mut running = self.start();
        assert_eq!(running.line(), "paused");
        running
    }

    pub fn finish(self) -> Finished {
        self.start().finish()
    }
}

impl Running {
    /// Waits for the next line on its stdout.
    #[track_caller]
    pub fn line(&mut self) -> String {
        match self.stdout.next() {
            Some(line) => String::from_utf8_lossy(&line).trim_end().to_owned(),
            None => panic!("it ended early:\n{}", String::from_utf8_lossy(&self.stderr.rest())),
        }
    }

    pub fn send(&mut self, input: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(input).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    /// Its stdin stays open for as long as this is held.
    pub fn take_stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    /// Closes its stdin, which ends every `pause()`, and waits for it.
    pub fn finish(mut self) -> Finished {
        self.child.stdin = None;
        let (stdout, stderr) = (self.stdout.rest(), String::from_utf8_lossy(&self.stderr.rest()).into_owned());
        print!("{stderr}");
        Finished { status: self.child.wait().unwrap(), stdout, stderr }
    }
}

/// When a launcher dies, its witness stops the workload. So a test that fails leaves nothing running.
impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status.code(), Some(status), "{}, after printing:\n{}", self.status, self.stdout());
        self
    }

    /// Asserts that its stderr has each phrase.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "expected {phrase:?} in:\n{}", self.stderr);
        }
        self
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }
}

impl Lines {
    fn of(pipe: impl Read + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
            while pipe.read_until(b'\n', &mut line).unwrap() > 0 && sender.send(std::mem::take(&mut line)).is_ok() {}
        });
        Self(receiver)
    }

    fn next(&self) -> Option<Vec<u8>> {
        let line = self.0.recv_timeout(PATIENCE);
        assert_ne!(line, Err(RecvTimeoutError::Timeout), "the command hangs");
        line.ok()
    }

    fn rest(&self) -> Vec<u8> {
        std::iter::from_fn(|| self.next()).flatten().collect()
    }
}
