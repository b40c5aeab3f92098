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
        Self { mounts, resolved: HashMap::default() }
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

    fn walk(&self, walk: &[u8], path: &mut Vec<u8>) -> bool {
        path.clear();
        let (components, anchor) = walk.split_last_chunk::<{ size_of::<Anchor>() }>().unwrap_or((&[], &[0; _]));
        for component in components.rsplit(|&byte| byte == b'/').skip(1) {
            path.push(b'/');
            path.extend_from_slice(component);
        }
        let is_whole = self.mounts.place(bytemuck::cast(*anchor), path);
        if !is_whole {
            path.splice(..0, CUT.bytes());
        } else if path.is_empty() {
            path.push(b'/');
        }
        is_whole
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
