//! What a case acts with. It prepares, calls [`Scene::start`], and then does each thing beside the effect expected.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result, bail, ensure};

use crate::evidence::{FileState, Hooks, spell};
use crate::expected::Expected;
use crate::rig::Request;
use crate::stage::{Message, Part, Stage};
use crate::sys::{self, c};

/// A process of a case that lives this many seconds has hung.
const PATIENCE: u32 = 300;

pub struct Scene<'a> {
    pub hooks: Hooks,
    pub seed: u64,
    pub folder: &'a Path,
    pub stock: &'a Path,
    stage: &'a Stage,
    part: usize,
    /// The folder as eyewit's mounts show it.
    anchor: File,
    /// The process that forked this one, even if it has since died.
    parent: AtomicU32,
}

impl<'a> Scene<'a> {
    pub fn new(stage: &'a Stage, number: usize, part: &'a Part) -> Result<Self> {
        let (hooks, seed, Part { folder, stock, .. }) = (stage.plan.hooks, stage.plan.seed, part);
        Ok(Self { hooks, seed, folder, stock, stage, part: number, anchor: File::open(folder)?, parent: 0.into() })
    }

    /// Makes files of five bytes, and the folders above them. A name that ends in `/` is a folder.
    pub fn prepare(&self, names: &[&str]) -> Result<()> {
        for name in names {
            fs::create_dir_all(name.rsplit_once('/').map_or(".", |(folder, _)| folder))?;
            if !name.ends_with('/') {
                fs::write(name, "hello")?;
            }
        }
        Ok(())
    }

    /// Ends the preparations, whose effects are not compared.
    pub fn start(&self) -> Result<()> {
        self.stage.mark(self.part, "start")
    }

    /// Does something that should have this effect. The file's true state is taken from `stat`.
    pub fn does<T>(&self, mut expected: Expected, action: impl FnOnce() -> io::Result<T>) -> Result<T> {
        let state = |path: &Option<PathBuf>| match expected.draft.descriptor {
            Some(descriptor) => state(descriptor, Path::new("")),
            None => state(self.anchor.as_raw_fd(), path.as_ref()?),
        };
        let (target, source) = (state(&expected.draft.path), state(&expected.draft.source));
        let result = action().with_context(|| format!("cannot {} {:?}", expected.facts.kind, expected.draft.path))?;
        let made = || state(&expected.draft.path).map(|new| FileState { existed: false, size: None, ..new });
        expected.facts.file = match &*expected.facts.kind {
            "mount" => None,
            "rename" | "link" if source.is_some() => {
                let existed = target.is_some() && expected.draft.descriptor.is_none();
                source.map(|moved| FileState { existed, ..moved })
            }
            _ => target.or_else(made),
        };
        self.expect(expected)?;
        Ok(result)
    }

    /// Tries something that the kernel should refuse.
    pub fn tries<T>(&self, expected: Expected, action: impl FnOnce() -> io::Result<T>) -> Result<()> {
        fails_with(expected.draft.errno, action()).with_context(|| expected.facts.kind.clone())?;
        self.expect(expected)
    }

    /// Expects an effect, of this process unless it names another.
    pub fn expect(&self, mut expected: Expected) -> Result<()> {
        let (facts, draft) = (&mut expected.facts, &expected.draft);
        let absolute = |path: &PathBuf| spell(&self.folder.join(path));
        facts.target.extend(draft.path.as_ref().map(absolute));
        facts.source = draft.source.as_ref().map(absolute).or(facts.source.take());
        (facts.pid, facts.ppid) = match facts.pid {
            0 => (self.pid()?, self.parent.load(Ordering::Relaxed)),
            child => (child, self.pid()?),
        };
        if facts.program.is_empty() {
            facts.program = self.proc_link(c"thread-self/exe")?;
        }
        self.stage.send(self.part, &Message::Expect(expected.into()))
    }

    pub fn note(&self, number: u64) -> Result<()> {
        self.stage.send(self.part, &Message::Note(number))
    }

    /// Has the checker do something, outside the workload.
    pub fn ask(&self, request: Request) -> Result<()> {
        self.stage.send(self.part, &Message::Ask(request))
    }

    /// This process's pid in eyewit's namespace.
    pub fn pid(&self) -> Result<u32> {
        Ok(self.proc_link(c"self")?.parse()?)
    }

    fn proc_link(&self, name: &CStr) -> Result<String> {
        let mut text = [0u8; 512];
        let length = sys!(SYS_readlinkat, &self.stage.proc, name, text.as_mut_ptr(), text.len())?;
        Ok(String::from_utf8_lossy(&text[..length as usize]).into())
    }

    pub fn fork(&self, child: impl FnOnce() -> Result<()>) -> Result<i32> {
        // SAFETY: a case that has other threads at this point keeps them away from locks.
        self.fork_by(|| Ok(unsafe { libc::fork() }.into()), child)
    }

    pub fn fork_by(&self, fork: impl FnOnce() -> io::Result<i64>, child: impl FnOnce() -> Result<()>) -> Result<i32> {
        let parent = self.pid()?;
        match fork()? {
            ..0 => bail!("cannot fork: {}", io::Error::last_os_error()),
            0 => {
                self.parent.store(parent, Ordering::Relaxed);
                // SAFETY: a plain number.
                unsafe { libc::alarm(PATIENCE) };
                let told = child().or_else(|error| self.stage.send(self.part, &Message::Failed(format!("{error:#}"))));
                sys::exit(told.is_err().into())
            }
            pid => Ok(pid as i32),
        }
    }

    pub fn in_child(&self, child: impl FnOnce() -> Result<()>) -> Result<()> {
        let status = sys::wait(self.fork(child)?)?;
        ensure!(status.success(), "a process of the case ended with {status}");
        Ok(())
    }

    /// Has a child make an exec, and waits for the program to succeed.
    pub fn runs(&self, expected: Expected, exec: impl FnOnce() -> io::Result<i64>) -> Result<()> {
        self.in_child(|| {
            self.expect(expected)?;
            exec().map(drop).context("cannot exec")
        })
    }
}

pub fn fails_with<T>(errno: i32, result: io::Result<T>) -> Result<()> {
    let (wanted, error) = (io::Error::from_raw_os_error(errno), result.err());
    ensure!(error.as_ref().and_then(io::Error::raw_os_error) == Some(errno), "expected {wanted}, got {error:?}");
    Ok(())
}

fn state(folder: i32, path: &Path) -> Option<FileState> {
    let mut stat = MaybeUninit::<libc::stat>::zeroed();
    sys!(SYS_newfstatat, folder, &c(path), stat.as_mut_ptr(), libc::AT_SYMLINK_NOFOLLOW | libc::AT_EMPTY_PATH).ok()?;
    // SAFETY: it holds only numbers, and began as zeros.
    let stat = unsafe { stat.assume_init() };
    Some(FileState {
        device: format!("{}:{}", libc::major(stat.st_dev), libc::minor(stat.st_dev)),
        inode: stat.st_ino,
        existed: true,
        // A folder's size means something else on each file system.
        size: (stat.st_mode & libc::S_IFMT != libc::S_IFDIR).then_some(stat.st_size as u64),
        mode: Some(format!("{:04o}", stat.st_mode & 0o7777)),
    })
}
