//! Making an absolute path of a record's walk and name.

use eyewit_ebpf::record::Anchor;
use foldhash::HashMap;

use crate::{links, sensor::mounts::Mounts};

/// Starts a path whose top is not known, so that it is never taken for an absolute one.
const CUT: &str = "…";

pub struct Paths {
    mounts: Mounts,
    /// What was resolved in this batch. The batch's effects have all happened, so a second look would be no truer.
    resolved: HashMap<Vec<u8>, Vec<u8>>,
    last: Folder,
}

#[derive(Default)]
struct Folder {
    walk: Vec<u8>,
    path: Vec<u8>,
    /// Then the same mount shows all that is in it.
    is_on_own_mount: bool,
}

/// A file as a record tells it.
#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    pub walk: &'a [u8],
    pub name: &'a [u8],
    /// Whether the call acts on what a link at the end of `name` points to, and not on the link.
    pub follows: bool,
    pub pid: u32,
}

impl Paths {
    pub fn new(mounts: Mounts) -> Self {
        Self { mounts, resolved: HashMap::default(), last: Folder::default() }
    }

    pub fn begin_batch(&mut self) {
        self.resolved.clear();
    }

    /// Replaces `path`. Returns whether it is whole.
    pub fn build(&mut self, spelling: Spelling, path: &mut Vec<u8>) -> bool {
        let is_whole = self.walk(spelling.walk, path);
        match links::split_last(spelling.name).filter(|_| !spelling.follows) {
            _ if spelling.name.is_empty() => {}
            _ if !is_whole => links::push(path, spelling.name),
            Some((b"", name)) => links::push(path, name),
            Some((folder, name)) => {
                self.descend(path, folder, spelling.pid);
                links::push(path, name);
            }
            None => self.descend(path, spelling.name, spelling.pid),
        }
        is_whole
    }

    /// Most files are in the same folder as the one before.
    fn walk(&mut self, walk: &[u8], path: &mut Vec<u8>) -> bool {
        let components = walk.len().saturating_sub(size_of::<Anchor>());
        let Some(slash) = memchr::memchr(b'/', &walk[..components]) else {
            return place(&self.mounts, walk, path).is_some();
        };
        let (name, folder) = (&walk[..slash], &walk[slash + 1..]);
        if self.last.walk != folder {
            folder.clone_into(&mut self.last.walk);
            self.last.is_on_own_mount = place(&self.mounts, folder, &mut self.last.path) == Some(true);
        }
        if !self.last.is_on_own_mount {
            return place(&self.mounts, walk, path).is_some();
        }
        path.clone_from(&self.last.path);
        links::push(path, name);
        true
    }

    fn descend(&mut self, path: &mut Vec<u8>, below: &[u8], pid: u32) {
        links::push(path, below);
        if let Some(resolved) = self.resolved.get(path) {
            return path.clone_from(resolved);
        }
        let resolved = links::resolve(path, pid);
        let spelled = std::mem::replace(path, resolved);
        // These mean something else to each process.
        if !spelled.starts_with(b"/proc/") && !spelled.starts_with(b"/dev/fd/") {
            self.resolved.insert(spelled, path.clone());
        }
    }
}

/// Replaces `path`. Returns what [`Mounts::place`] does.
fn place(mounts: &Mounts, walk: &[u8], path: &mut Vec<u8>) -> Option<bool> {
    path.clear();
    let (components, anchor) = walk.split_last_chunk::<{ size_of::<Anchor>() }>().unwrap_or((&[], &[0; _]));
    for component in components.rsplit(|&byte| byte == b'/').skip(1) {
        path.push(b'/');
        path.extend_from_slice(component);
    }
    let placed = mounts.place(bytemuck::cast(*anchor), path);
    if placed.is_none() {
        path.splice(..0, CUT.bytes());
    } else if path.is_empty() {
        path.push(b'/');
    }
    placed
}
