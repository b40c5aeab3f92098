//! The mounts that the workload started with, which give a file its path wherever the workload reaches it from.

use std::fs;

use anyhow::{Context, Result};
use eyewit_ebpf::record::Anchor;
use foldhash::{HashMap, HashSet};

pub struct Mounts {
    /// Each device's mounts, the one that shows most of it first.
    by_device: HashMap<u32, Vec<Mount>>,
}

/// Its paths have no slash at the end, so the root is empty.
struct Mount {
    id: u32,
    /// The folder of the file system that it shows.
    root: Vec<u8>,
    point: Vec<u8>,
}

impl Mounts {
    pub fn of_this_process() -> Result<Self> {
        Self::parse(&fs::read("/proc/self/mountinfo").context("cannot read /proc/self/mountinfo")?)
    }

    fn parse(mountinfo: &[u8]) -> Result<Self> {
        let mut by_device = HashMap::<_, Vec<_>>::default();
        for entry in crate::mountinfo::entries(mountinfo) {
            let trimmed = |path: Vec<u8>| if path == b"/" { Vec::new() } else { path };
            let mount = Mount { id: entry.id, root: trimmed(entry.root), point: trimmed(entry.point) };
            by_device.entry(entry.major << 20 | entry.minor).or_default().push(mount);
        }
        anyhow::ensure!(!by_device.is_empty(), "/proc/self/mountinfo lists no mounts");
        by_device.values_mut().for_each(|mounts| mounts.sort_by_key(|mount| mount.root.len()));
        Ok(Self { by_device })
    }

    pub fn devices(&self) -> HashSet<u32> {
        self.by_device.keys().copied().collect()
    }

    /// Each mount's device, the folder of it that it shows, and its place.
    pub fn all(&self) -> impl Iterator<Item = (u32, &[u8], &[u8])> {
        self.by_device
            .iter()
            .flat_map(|(device, mounts)| mounts.iter().map(|mount| (*device, &mount.root[..], &mount.point[..])))
    }

    /// Turns a path within a file system into a path in this view. Returns whether that is by the anchor's own mount,
    /// or `None` if no mount shows it.
    pub fn place(&self, anchor: Anchor, path: &mut Vec<u8>) -> Option<bool> {
        let shows =
            |mount: &&Mount| path.strip_prefix(&mount.root[..]).is_some_and(|rest| matches!(rest, [] | [b'/', ..]));
        let mut showing = self.by_device.get(&anchor.device).into_iter().flatten().filter(shows);
        let mount = showing.clone().find(|mount| mount.id == anchor.mount_id).or_else(|| showing.next())?;
        if !(mount.root.is_empty() && mount.point.is_empty()) {
            let length = path.len();
            path.extend_from_slice(&mount.point);
            path.extend_from_within(mount.root.len()..length);
            path.drain(..length);
        }
        Some(mount.id == anchor.mount_id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(minor: u32, mount_id: u32, path: &str) -> Option<String> {
        let mounts = Mounts::parse(
            b"20 1 8:1 / / rw - ext4 /dev/sda1 rw\n\
              21 20 8:1 /srv/data /mnt/my\\040data rw - ext4 /dev/sda1 rw\n\
              22 20 8:2 /volume /work rw - ext4 /dev/sda2 rw\n",
        );
        let mut path = path.as_bytes().to_vec();
        let shown = mounts.unwrap().place(Anchor { device: 8 << 20 | minor, mount_id }, &mut path);
        shown.map(|_| String::from_utf8(path).unwrap())
    }

    #[test]
    fn a_starting_mount_gives_the_path_that_was_used() {
        assert_eq!(place(1, 21, "/srv/data/a").unwrap(), "/mnt/my data/a");
        assert_eq!(place(2, 22, "/volume").unwrap(), "/work");
    }

    #[test]
    fn a_later_mount_gives_the_real_path() {
        assert_eq!(place(1, 99, "/srv/data/a").unwrap(), "/srv/data/a");
    }

    #[test]
    fn a_file_beside_a_volume_is_not_in_it() {
        assert_eq!(place(2, 22, "/volume2/a"), None);
    }
}
