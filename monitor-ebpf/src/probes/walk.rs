//! The path of a kernel file, walked from its dentry to the root of its file system.
//!
//! The walk passes over mounts, and the sensor places the file system in the view that the workload started with. So a
//! chroot, or a bind mount of the workload's own making, disguises nothing.

use aya_ebpf::{macros::map, maps::HashMap};
use bytemuck::{Pod, Zeroable};
use eyewit_ebpf::{
    layout::Field,
    record::{Anchor, Kind, PATH_BYTES, mark, part},
};

use crate::{
    kernel::{self, AGAIN, DONE, Memory, Object},
    record::Draft,
};

/// The devices of the file systems in the starting view.
#[map]
static DEVICES: HashMap<u32, u8> = HashMap::with_max_entries(1, 0);

/// A `struct path`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Path {
    pub mount: Object,
    pub dentry: Object,
}

/// A `struct qstr`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Name {
    hash: u32,
    length: u32,
    text: u64,
}

/// How far a walk has come. It lives in the draft, where the verifier does not try to follow its values.
#[repr(C)]
pub struct Cursor {
    dentry: Object,
    /// A `struct mount`.
    mount: Object,
    mount_root: Object,
    /// The draft's length when the walk passed `mount_root`.
    length_at_mount_root: usize,
    arrived: bool,
}

impl Path {
    #[inline(always)]
    pub fn at(path: Object) -> Self {
        path.value()
    }

    #[inline(always)]
    pub fn of(file: Object) -> Self {
        Self::at(file.member(Field::FilePath))
    }

    /// Another name on the same mount.
    #[inline(always)]
    pub fn with(self, dentry: Object) -> Self {
        Self { dentry, ..self }
    }

    /// Where its mount is attached, if it is the top of one.
    #[inline(always)]
    pub fn mount_point(self) -> Self {
        let mount = self.mount.container(Field::MountPublic);
        if self.dentry != mount.read(Field::MountRoot) {
            return self;
        }
        Self {
            mount: mount.read::<Object>(Field::MountParent).member(Field::MountPublic),
            dentry: mount.read(Field::MountPoint),
        }
    }

    #[inline(always)]
    pub fn is_unlinked(self) -> bool {
        // The root of a file system is in no hash table either.
        self.dentry.read::<Object>(Field::DentryHashed).is_null()
            && self.dentry.read::<Object>(Field::DentryParent) != self.dentry
    }

    /// Whether it is a memfd or the like, which the kernel names by a function and not by a path.
    #[inline(always)]
    pub fn is_anonymous(self) -> bool {
        self.dentry.read::<Object>(Field::DentryParent) == self.dentry
            && self.dentry.read::<Object>(Field::DentryOperations).read::<u64>(Field::DentryNamer) != 0
    }
}

/// Whether the kernel keeps a mount for itself, as it does for memfds and for the layers below an overlay.
#[inline(always)]
pub fn is_internal(mount: Object) -> bool {
    const MNT_NS_INTERNAL: i64 = -22;

    mount.container(Field::MountPublic).read::<i64>(Field::MountNamespace) == MNT_NS_INTERNAL
}

impl Cursor {
    #[inline(always)]
    fn enter(&mut self, mount: Object, dentry: Object) {
        *self = Self {
            dentry,
            mount,
            mount_root: mount.read(Field::MountRoot),
            length_at_mount_root: usize::MAX,
            arrived: false,
        };
    }
}

impl Draft {
    /// Adds the walk of `path`. The caller ends the part.
    #[inline(always)]
    pub fn walk(&mut self, path: Path) {
        walk(self, path.mount, path.dentry);
    }

    /// Begins a record whose target is a place, whether or not a file is there.
    #[inline(always)]
    pub fn begin_place(&mut self, kind: Kind, path: Path) {
        self.begin(kind, 0);
        self.walk(path);
        self.end_part(part::TARGET_WALK);
    }

    /// Adds the walk of `path` as the source, unless it is in a file system that has yet to be given a place.
    #[inline(always)]
    pub fn add_known_source(&mut self, path: Path) {
        let (length, marks) = (self.length, self.header.marks);
        self.walk(path);
        if !self.cursor.arrived {
            (self.length, self.header.marks) = (length, marks);
        }
        self.end_part(part::SOURCE_WALK);
    }

    /// Adds one component.
    #[inline(always)]
    pub fn push_name(&mut self, dentry: Object) -> bool {
        let name: Name = dentry.read(Field::DentryName);
        let fits = self.part_length() + (name.length as usize) < PATH_BYTES;
        let copied = fits && self.copy(Memory::Kernel, name.text, name.length as usize);
        if copied {
            self.push(b'/');
        }
        copied
    }
}

global! {
    fn walk(draft: &mut Draft, public_mount: Object, dentry: Object) {
        let mut draft = draft;
        draft.cursor.enter(public_mount.container(Field::MountPublic), dentry);
        kernel::repeat(PATH_BYTES as u32, step, &mut draft);
        if !draft.cursor.arrived {
            draft.mark(mark::CUT);
            draft.push(Anchor::zeroed());
        }
    }
}

extern "C" fn step(_: u64, draft: &mut &mut Draft) -> u64 {
    let Cursor { dentry, mount, mount_root, .. } = draft.cursor;
    if dentry == mount_root {
        draft.cursor.length_at_mount_root = draft.length;
    }
    let parent: Object = dentry.read(Field::DentryParent);
    if parent != dentry {
        draft.cursor.dentry = parent;
        return if draft.push_name(dentry) { AGAIN } else { DONE };
    }

    let device: u32 = dentry.read::<Object>(Field::DentrySuperblock).read(Field::SuperblockDevice);
    if DEVICES.get_ptr(device).is_some() {
        draft.push(Anchor { device, mount_id: mount.read(Field::MountId) });
        draft.cursor.arrived = true;
        return DONE;
    }

    // This file system was mounted later, so it is told by where it is mounted.
    let parent_mount: Object = mount.read(Field::MountParent);
    if parent_mount == mount || draft.cursor.length_at_mount_root > draft.length {
        return DONE;
    }
    draft.mark(mark::LATER_MOUNT);
    draft.length = draft.cursor.length_at_mount_root;
    draft.cursor.enter(parent_mount, mount.read(Field::MountPoint));
    AGAIN
}
