//! An effect that a case expects. A relative path is within the case's folder.

use std::fmt::Display;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::{AsRawFd, RawFd};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::evidence::Facts;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Expected {
    pub facts: Facts,
    /// A digest of each argument of an exec, since the evidence has only pseudonyms.
    pub args: Option<Vec<u64>>,
    /// The call names its object, so the `syscall` set has only the caller's word: it may mark it, and have no `file`.
    pub by_name: bool,
    /// With this mark, the target and source may be anything.
    pub excuse: Option<String>,
    /// Marks that it may have, if its values are right.
    pub tolerated: Vec<String>,
    /// Even the `vfs` set may leave out `file`, or parts of it.
    pub is_obscure: bool,
    pub least: usize,
    pub most: usize,
    #[serde(skip)]
    pub draft: Draft,
}

/// What the scene turns into facts.
#[derive(Clone, Default)]
pub struct Draft {
    pub path: Option<PathBuf>,
    pub source: Option<PathBuf>,
    /// The open file whose state is meant, where no path leads to it.
    pub descriptor: Option<RawFd>,
    pub errno: i32,
}

pub fn effect(kind: &str, target: impl Display) -> Expected {
    let facts =
        Facts { kind: kind.into(), target: target.to_string(), outcome: "completed".into(), ..Facts::default() };
    Expected { facts, least: 1, most: 1, ..Expected::default() }
}

/// `prefix` goes before the absolute path.
fn on_path(kind: &str, prefix: &str, path: impl AsRef<Path>) -> Expected {
    Expected { draft: Draft { path: Some(path.as_ref().into()), ..Draft::default() }, ..effect(kind, prefix) }
}

macro_rules! on_paths {
    ($($kind:ident),*) => {
        $(pub fn $kind(path: impl AsRef<Path>) -> Expected {
            on_path(stringify!($kind), "", path)
        })*
    };
}

on_paths!(exec, create, write, truncate, read);

pub fn create_folder(path: impl AsRef<Path>) -> Expected {
    create(path).by_name().marked("folder")
}

pub fn delete(path: impl AsRef<Path>) -> Expected {
    on_path("delete", "", path).by_name()
}

pub fn rename(old: impl AsRef<Path>, new: impl AsRef<Path>) -> Expected {
    on_path("rename", "", new).of(old).by_name()
}

pub fn link(old: impl AsRef<Path>, new: impl AsRef<Path>) -> Expected {
    on_path("link", "", new).of(old).by_name()
}

pub fn symbolic_link(text: &str, path: impl AsRef<Path>) -> Expected {
    on_path("link", "", path).by_name().marked("symbolic").with(|facts| facts.source = Some(text.into()))
}

pub fn attr(aspect: &str, path: impl AsRef<Path>) -> Expected {
    on_path("attr", "", path).aspect(aspect)
}

pub fn mounted(point: impl AsRef<Path>) -> Expected {
    on_path("mount", "", point).by_name()
}

pub fn unix(kind: &str, path: impl AsRef<Path>) -> Expected {
    on_path(kind, "unix:", path)
}

pub fn connect(target: impl Display) -> Expected {
    effect("connect", target)
}

impl Expected {
    pub fn with(mut self, change: impl FnOnce(&mut Facts)) -> Self {
        change(&mut self.facts);
        self
    }

    pub fn of(mut self, source: impl AsRef<Path>) -> Self {
        self.draft.source = Some(source.as_ref().into());
        self
    }

    pub fn through(mut self, file: &File) -> Self {
        self.draft.descriptor = Some(file.as_raw_fd());
        self
    }

    pub fn marked(self, mark: &str) -> Self {
        self.with(|facts| facts.marks.push(mark.into()))
    }

    pub fn aspect(self, aspect: &str) -> Self {
        self.with(|facts| facts.aspect = Some(aspect.into()))
    }

    pub fn host(self, name: &str) -> Self {
        self.with(|facts| facts.host = Some(name.into()))
    }

    pub fn args(self, args: &[impl Hash]) -> Self {
        let digest = |arg| {
            let mut hasher = DefaultHasher::new();
            Hash::hash(arg, &mut hasher);
            hasher.finish()
        };
        Self { args: Some(args.iter().map(digest).collect()), ..self }
    }

    pub fn by_name(self) -> Self {
        Self { by_name: true, ..self }
    }

    pub fn or_marked(self, mark: &str) -> Self {
        Self { excuse: Some(mark.into()), ..self }
    }

    pub fn maybe_marked(mut self, mark: &str) -> Self {
        self.tolerated.push(mark.into());
        self
    }

    pub fn obscure(self) -> Self {
        Self { is_obscure: true, ..self }
    }

    pub fn times(self, least: usize, most: usize) -> Self {
        Self { least, most, ..self }
    }

    pub fn refused(mut self, errno: i32) -> Self {
        let (outcome, name) = match errno {
            libc::EACCES => ("denied", "EACCES"),
            libc::EPERM => ("denied", "EPERM"),
            libc::EROFS => ("denied", "EROFS"),
            libc::ECONNREFUSED => ("failed", "ECONNREFUSED"),
            libc::EHOSTUNREACH => ("failed", "EHOSTUNREACH"),
            libc::ENOENT => ("failed", "ENOENT"),
            libc::ENOTEMPTY => ("failed", "ENOTEMPTY"),
            libc::EOPNOTSUPP => ("failed", "EOPNOTSUPP"),
            _ => unreachable!("no case expects errno {errno}"),
        };
        self.draft.errno = errno;
        self.by_name().with(|facts| (facts.outcome, facts.errno) = (outcome.into(), Some(name.into())))
    }
}
