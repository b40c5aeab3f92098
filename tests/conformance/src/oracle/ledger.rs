//! The effects that a list of calls amounts to, by the rules in eyewit's documentation and none of its code.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::snapshot::{Names, Snapshot};
use super::strace::{Call, text};
use crate::evidence::{Facts, Hooks, spell};

/// The calls to trace.
pub const CALLS: &str = "execve clone clone3 fork vfork chdir fchdir open openat creat write pwrite64 writev pwritev \
    pwritev2 sendfile splice copy_file_range fallocate ioctl mmap truncate ftruncate mkdir mkdirat mknodat unlink \
    unlinkat rmdir rename renameat renameat2 link linkat symlink symlinkat chmod fchmod fchmodat chown lchown fchown \
    fchownat setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr socket bind listen connect sendto";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pid: u32,
    kind: String,
    target: String,
    /// The source, or the aspect.
    detail: Option<String>,
    errno: Option<String>,
}

impl Entry {
    pub fn of(facts: &Facts) -> Self {
        let Facts { pid, kind, target, source, aspect, errno, .. } = facts.clone();
        Self { pid, kind, target, detail: source.or(aspect), errno }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rest: Vec<_> = self.detail.iter().chain(&self.errno).collect();
        write!(f, "{} {:?} {rest:?} pid={}", self.kind, self.target, self.pid)
    }
}

#[derive(Default)]
pub struct Ledger {
    /// How many times each effect may be reported.
    entries: BTreeMap<Entry, RangeInclusive<usize>>,
    names: Names,
    /// Each thread's process, and each process's working folder.
    processes: HashMap<u32, u32>,
    folders: HashMap<u32, PathBuf>,
    /// The process, and the file or the socket and address, of each write or datagram that a repeat may fold into.
    repeatable: HashSet<(u32, String)>,
    datagram_sockets: HashSet<PathBuf>,
    bound: HashMap<PathBuf, String>,
}

impl Ledger {
    pub fn of(
        calls: &[Call],
        tree: &Path,
        before: &Snapshot,
        hooks: Hooks,
    ) -> Result<BTreeMap<Entry, RangeInclusive<usize>>> {
        let first = calls.first().context("strace's log is empty")?.thread;
        let mut ledger = Self { names: before.names(), folders: [(first, tree.into())].into(), ..Self::default() };
        for call in calls {
            let pid = ledger.processes.get(&call.thread).copied().unwrap_or(call.thread);
            Clerk { ledger: &mut ledger, call, pid, hooks }
                .enter()
                .with_context(|| format!("cannot follow {call:?}"))?;
        }
        Ok(ledger.entries)
    }
}

/// Enters one call.
struct Clerk<'a> {
    ledger: &'a mut Ledger,
    call: &'a Call,
    pid: u32,
    hooks: Hooks,
}

impl Clerk<'_> {
    fn enter(&mut self) -> Option<()> {
        let (call, name) = (self.call, self.call.name.as_str());
        let is_at = name.ends_with("at") && name != "creat" || name == "renameat2";
        // The places of the first two names, each of which follows its folder's descriptor in an `at` call.
        let (first, second) = if is_at { (1, 3) } else { (0, 1) };
        let named = |index, follows| self.resolve(is_at.then(|| index - 1), index, follows);
        let changed = || match name {
            "fchmod" | "fchown" | "fsetxattr" | "fremovexattr" | "ftruncate" => Some(spell(&text(&call.arguments[0]))),
            _ => named(first, !name.starts_with('l') && !call.mentions("AT_SYMLINK_NOFOLLOW")),
        };
        match name {
            _ if call.is_fork() => self.forked(),
            "chdir" | "fchdir" if call.result.is_ok() => {
                let folder = if name == "chdir" { named(0, true)?.into() } else { text(&call.arguments[0]) };
                self.ledger.folders.insert(self.pid, folder);
            }
            "execve" => {
                self.add("exec", named(0, true)?, None);
                self.ledger.repeatable.retain(|(pid, _)| *pid != self.pid);
            }
            "open" | "openat" | "creat" => self.opened(named(first, true)?),
            "write" | "pwrite64" | "writev" | "pwritev" | "pwritev2" | "sendfile" => self.wrote(0, self.moved_bytes()),
            "splice" | "copy_file_range" => self.wrote(2, self.moved_bytes()),
            "fallocate" => self.wrote(0, call.result.is_ok()),
            "ioctl" if call.mentions("FICLONE") => self.wrote(0, call.result.is_ok()),
            "mmap" if call.mentions("MAP_SHARED") && call.mentions("PROT_WRITE") => self.wrote(4, call.result.is_ok()),
            "truncate" | "ftruncate" => self.add("truncate", changed()?, None),
            "mkdir" | "mkdirat" | "mknodat" => self.made("create", named(first, false)?, None),
            "link" | "linkat" => self.made("link", named(second, false)?, named(first, false)),
            "symlink" | "symlinkat" => {
                self.made("link", named(first + 1, false)?, Some(spell(&text(&call.arguments[0]))))
            }
            "unlink" | "unlinkat" | "rmdir" => {
                let path = named(first, false)?;
                self.on_success(|names| drop(names.remove(&path)));
                self.add("delete", path, None);
            }
            "rename" | "renameat" | "renameat2" => {
                let (old, new) = (named(first, false)?, named(second, false)?);
                self.on_success(|names| names.rename(&old, &new, call.mentions("RENAME_EXCHANGE")));
                self.add("rename", new, Some(old));
            }
            _ if name.contains("chmod") => self.add("attr", changed()?, Some("mode".into())),
            _ if name.contains("chown") => self.add("attr", changed()?, Some("owner".into())),
            _ if name.contains("xattr") => self.add("attr", changed()?, Some("xattr".into())),
            "socket" | "bind" | "listen" | "connect" | "sendto" => self.on_a_socket()?,
            _ => {}
        }
        Some(())
    }

    /// The work never moves or removes a symlink that it has followed, so links can be resolved afterwards.
    fn resolve(&self, descriptor: Option<usize>, index: usize, follows: bool) -> Option<String> {
        let start = descriptor.map(|index| text(&self.call.arguments[index]));
        let path =
            start.or_else(|| self.ledger.folders.get(&self.pid).cloned())?.join(text(self.call.arguments.get(index)?));
        let (mut real, names) = (PathBuf::new(), path.components().count());
        for (depth, name) in path.components().enumerate() {
            if name.as_os_str() == ".." {
                real.pop();
            } else {
                real.push(name);
            }
            if follows || depth + 1 < names {
                real = real.canonicalize().unwrap_or(real);
            }
        }
        Some(spell(&real))
    }

    fn forked(&mut self) {
        let Some(child) = self.call.result.as_ref().ok().and_then(|pid| pid.parse().ok()) else { return };
        let ledger = &mut *self.ledger;
        ledger.processes.insert(child, if self.call.mentions("CLONE_THREAD") { self.pid } else { child });
        ledger.folders.insert(child, ledger.folders[&self.pid].clone());
    }

    fn opened(&mut self, name: String) {
        let mentions = |flag| self.call.mentions(flag) || self.call.name == "creat" && flag != "O_EXCL";
        let Ok(descriptor) = &self.call.result else {
            if ["O_WRONLY", "O_RDWR", "O_CREAT"].into_iter().any(mentions) {
                self.add(if mentions("O_EXCL") { "create" } else { "write" }, name, None);
            }
            return;
        };
        let Some(path) = stored_in(descriptor) else { return };
        if mentions("O_CREAT") && !self.ledger.names.has(&path) {
            self.made("create", path, None);
        } else if ["O_WRONLY", "O_RDWR"].into_iter().any(mentions) {
            self.ledger.repeatable.remove(&(self.pid, self.ledger.names.identity(&path)));
            if mentions("O_TRUNC") {
                self.add("truncate", path, None);
            }
        }
    }

    fn moved_bytes(&self) -> bool {
        self.call.result.as_ref().is_ok_and(|count| count != "0")
    }

    fn wrote(&mut self, descriptor: usize, anything: bool) {
        let Some(path) = stored_in(&self.call.arguments[descriptor]) else { return };
        if anything {
            self.add_folding("write", self.ledger.names.identity(&path), path);
        } else if self.hooks == Hooks::Vfs {
            // This set records a write once it is allowed.
            self.allow(Entry { pid: self.pid, kind: "write".into(), target: path, detail: None, errno: None }, false);
        }
    }

    fn on_a_socket(&mut self) -> Option<()> {
        let (call, socket) = (self.call, text(&self.call.arguments[0]));
        let is_datagram = self.ledger.datagram_sockets.contains(&socket);
        match (call.name.as_str(), self.address(if call.name == "sendto" { 4 } else { 1 })) {
            ("socket", _) if call.mentions("SOCK_DGRAM") && !call.mentions("AF_UNIX") => {
                self.ledger.datagram_sockets.extend(call.result.as_deref().map(text));
            }
            ("bind", Some(address)) => {
                match address.strip_prefix("unix:") {
                    Some(path) => self.made("create", path.into(), None),
                    None if (is_datagram || call.result.is_err()) && !address.ends_with(":0") => {
                        self.add("listen", address.clone(), None)
                    }
                    None => {}
                }
                self.ledger.bound.insert(socket, address);
            }
            ("listen", _) => self.add("listen", self.ledger.bound.get(&socket)?.clone(), None),
            ("connect", Some(address)) if !is_datagram => self.add("connect", address, None),
            ("sendto", Some(address)) => self.add_folding("connect", format!("{socket:?} {address}"), address),
            _ => {}
        }
        Some(())
    }

    fn address(&self, index: usize) -> Option<String> {
        let address = self.call.arguments.get(index)?;
        if address.contains("sun_path=\"") {
            return Some(format!("unix:{}", self.resolve(None, index, true)?));
        }
        let port = address.split_once("_port=htons(")?.1.split_once(')')?.0;
        let host = spell(&text(address));
        Some(if address.contains("AF_INET6") { format!("[{host}]:{port}") } else { format!("{host}:{port}") })
    }

    fn on_success(&mut self, change: impl FnOnce(&mut Names)) {
        if self.call.result.is_ok() {
            change(&mut self.ledger.names);
        }
    }

    fn made(&mut self, kind: &str, path: String, source: Option<String>) {
        self.on_success(|names| names.add(&path));
        self.add(kind, path, source);
    }

    fn add_folding(&mut self, kind: &str, subject: String, target: String) {
        let is_first = self.ledger.repeatable.insert((self.pid, subject));
        self.count(kind, target, None, is_first);
    }

    fn add(&mut self, kind: &str, target: String, detail: Option<String>) {
        self.count(kind, target, detail, true);
    }

    /// A refusal must be reported. Another failure may be, unless it only found something there, or nothing.
    fn count(&mut self, kind: &str, target: String, detail: Option<String>, is_required: bool) {
        let errno = self.call.result.clone().err();
        let is_required = match errno.as_deref() {
            None | Some("EACCES" | "EPERM" | "EROFS") => is_required,
            Some(_) if kind == "connect" => is_required,
            Some("ENOENT" | "EEXIST") => return,
            Some(_) => false,
        };
        self.allow(Entry { pid: self.pid, kind: kind.into(), target, detail, errno }, is_required);
    }

    fn allow(&mut self, entry: Entry, is_required: bool) {
        let range = self.ledger.entries.entry(entry).or_insert(0..=0);
        *range = range.start() + usize::from(is_required)..=range.end() + 1;
    }
}

/// The path of a descriptor that is a file, and not a pipe, a socket, a device or memory.
fn stored_in(descriptor: &str) -> Option<String> {
    let path = spell(&text(descriptor));
    (path.starts_with('/') && !path.starts_with("/memfd:") && !descriptor.contains("<char ")).then_some(path)
}
