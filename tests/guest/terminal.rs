//! A user logged in at a pseudo-terminal, with a job-control shell, a cgroup and a working folder of their own.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::openpty;
use nix::unistd::Pid;

use crate::RUN;
use crate::machine::{self, PATIENCE, wait_until};

pub const CTRL_C: &str = "\x03";
pub const CTRL_Z: &str = "\x1a";

pub struct Terminal {
    /// Typed whenever sudo asks.
    pub password: &'static str,
    pub folder: PathBuf,
    /// Root's, as a login's is under systemd.
    pub cgroup: PathBuf,
    shell: Child,
    master: File,
    unread: String,
}

/// How a command line ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub text: String,
}

impl Terminal {
    pub fn login(user: &str) -> Self {
        Self::login_after("true", user)
    }

    /// Logs in once root has run `setup`, whose mounts only this login sees.
    pub fn login_after(setup: &str, user: &str) -> Self {
        static LOGINS: AtomicU32 = AtomicU32::new(0);
        machine::assert_is_guest();
        let name = format!("login-{}", LOGINS.fetch_add(1, Ordering::Relaxed));
        let (folder, cgroup) = (PathBuf::from("/tmp").join(&name), PathBuf::from("/sys/fs/cgroup").join(&name));
        fs::create_dir(&cgroup).unwrap();
        fs::create_dir(&folder).unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();

        let pty = openpty(None, None).unwrap();
        for end in [&pty.master, &pty.slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).unwrap();
        }
        let script = format!("echo 0 > {}/cgroup.procs\n{setup}\nexec setsid -c login -pf {user}", cgroup.display());
        let shell = Command::new("unshare")
            .args(["-m", "dash", "-ec", &script])
            .current_dir(&folder)
            .env_clear()
            .envs([("PATH", "/usr/local/bin:/usr/bin:/bin"), ("PS1", "<exit $?> "), ("NO_COLOR", "1")])
            // The vfs set takes several times as long to attach, and few of these tests are about the probes.
            .env("EYEWIT_HOOKS", "syscall")
            .stdin(pty.slave.try_clone().unwrap())
            .stdout(pty.slave.try_clone().unwrap())
            .stderr(pty.slave)
            .spawn()
            .unwrap();
        let master = pty.master.into();
        let mut terminal = Self { password: "sesame", folder, cgroup, shell, master, unread: String::new() };
        terminal.outcome();
        terminal.run(&format!("cd /tmp/{name}")).succeeds();
        terminal
    }

    /// Types a command line, and waits for the next prompt.
    #[track_caller]
    pub fn run(&mut self, line: &str) -> Outcome {
        self.enter(line);
        self.outcome()
    }

    /// Starts a shell script under eyewit, after `prelude`. Returns the script's process once it is past the prelude.
    #[track_caller]
    pub fn start(&mut self, prelude: &str, script: &str) -> Pid {
        self.enter(&format!("{RUN} dash -c '{prelude}; echo started as $$; {script}'"));
        self.expect("started as ");
        Pid::from_raw(self.expect("\n").parse().unwrap())
    }

    /// Types a line, and reads past its echo.
    #[track_caller]
    pub fn enter(&mut self, line: &str) {
        self.press(&format!("{line}\n"));
        self.expect(&format!("{line}\n"));
    }

    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for the shell's prompt.
    #[track_caller]
    pub fn outcome(&mut self) -> Outcome {
        let text = self.expect("<exit ");
        Outcome { status: self.expect("> ").parse().unwrap(), text }
    }

    /// Waits for some text, and returns what came before it.
    #[track_caller]
    pub fn expect(&mut self, wanted: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some((before, after)) = self.unread.split_once(wanted) {
                let before = before.to_owned();
                self.unread = after.to_owned();
                return before;
            }
            let back_at_prompt = self.unread.contains("<exit ") && self.unread.ends_with("> ");
            assert!(!back_at_prompt && self.receive(deadline), "expected {wanted:?}, and got:\n{}", self.unread);
            if self.unread.ends_with(": ")
                && self.unread.lines().last().unwrap().to_lowercase().contains("password for")
            {
                self.press(&format!("{}\n", self.password));
            }
        }
    }

    fn receive(&mut self, deadline: Instant) -> bool {
        let timeout = PollTimeout::try_from(deadline.saturating_duration_since(Instant::now())).unwrap();
        if poll(&mut [PollFd::new(self.master.as_fd(), PollFlags::POLLIN)], timeout).unwrap() == 0 {
            return false;
        }
        let mut bytes = [0; 4096];
        let length = self.master.read(&mut bytes).unwrap_or(0);
        self.unread += &String::from_utf8_lossy(&bytes[..length]).replace('\r', "");
        length > 0
    }

    /// The text of a file in the working folder.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    /// Asserts that `eyewit run` gives 125 without starting its command, and says each of these things.
    #[track_caller]
    pub fn is_refused(&mut self, options: &str, saying: &[&str]) {
        self.run(&format!("eyewit run {options} -- touch started")).exits(125).says(saying);
        assert!(!self.folder.join("started").exists(), "the command started");
    }
}

impl Drop for Terminal {
    /// Leaves no process for the next test to find, however this one ended.
    fn drop(&mut self) {
        fs::write(self.cgroup.join("cgroup.kill"), "1").unwrap();
        self.shell.wait().unwrap();
        wait_until("eyewit has gone", || machine::running("eyewit").is_empty());
    }
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(&self) -> &Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails(&self) -> &Self {
        assert_ne!(self.status, 0, "it should fail, and said:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, status, "wrong exit status, after:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(&self, phrases: &[&str]) -> &Self {
        for phrase in phrases {
            assert!(self.text.contains(phrase), "expected {phrase:?} in:\n{}", self.text);
        }
        self
    }
}
