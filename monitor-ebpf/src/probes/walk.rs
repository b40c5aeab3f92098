//! The path of a kernel file, walked from its dentry to the root of its file system.
//!
//! The walk passes over mounts, and the sensor places the file system in the view that the workload started with. So a
//! chroot, or a bind mount of the workload's own making, disguises nothing.

use aya_ebpf::{macros::map, maps::HashMap};
use bytemuck::Zeroable;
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

/// A `struct path`. `TYPED` says whether the verifier knows its objects' types, which makes them far cheaper to read.
#[derive(Clone, Copy)]
pub struct Path<const TYPED: bool = false> {
    pub mount: Object,
    pub dentry: Object,
}

/// A name shorter than this is kept in its dentry, on every kernel.
pub const SHORT_NAME_BYTES: u32 = 32;

/// What a walk has found. It lives in the draft, where the verifier does not try to follow its values.
#[repr(C)]
pub struct Cursor {
    /// A `struct mount`.
    mount: Object,
    mount_root: Object,
    /// The draft's length when the walk passed `mount_root`.
    length_at_mount_root: usize,
    arrived: bool,
}

struct Walker<'a> {
    draft: &'a mut Draft,
    dentry: Object,
}

impl<const TYPED: bool> Path<TYPED> {
    #[inline(always)]
    pub fn at(path: Object) -> Self {
        let [mount, dentry] = if TYPED { [path.load_at(0), path.load_at(8)] } else { path.value() };
        Self { mount, dentry }
    }

    #[inline(always)]
    pub fn of(file: Object) -> Self {
        if TYPED {
            Self { mount: file.load(Field::FileMount), dentry: file.load(Field::FileDentry) }
        } else {
            Self::at(file.member(Field::FilePath))
        }
    }

    /// Another name on the same mount.
    #[inline(always)]
    pub fn with(self, dentry: Object) -> Self {
        Self { dentry, ..self }
    }

    #[inline(always)]
    pub fn is_unlinked(self) -> bool {
        // The root of a file system is in no hash table either.
        self.dentry.get::<TYPED, Object>(Field::DentryHashed).is_null()
            && self.dentry.get::<TYPED, Object>(Field::DentryParent) != self.dentry
    }

    /// Whether it is a memfd or the like, which the kernel names by a function and not by a path.
    #[inline(always)]
    pub fn is_anonymous(self) -> bool {
        self.dentry.get::<TYPED, Object>(Field::DentryParent) == self.dentry
            && self.dentry.read::<Object>(Field::DentryOperations).read::<u64>(Field::DentryNamer) != 0
    }
}

impl Path {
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
}

/// Whether the kernel keeps a mount for itself, as it does for memfds and for the layers below an overlay.
#[inline(always)]
pub fn is_internal(mount: Object) -> bool {
    const MNT_NS_INTERNAL: i64 = -22;

    mount.container(Field::MountPublic).read::<i64>(Field::MountNamespace) == MNT_NS_INTERNAL
}

impl Cursor {
    #[inline(always)]
    fn enter<const TYPED: bool>(&mut self, mount: Object) {
        let mount_root = if TYPED { Object::NULL } else { mount.read(Field::MountRoot) };
        *self = Self { mount, mount_root, length_at_mount_root: usize::MAX, arrived: false };
    }
}

impl Draft {
    /// Adds the walk of `path`. The caller ends the part.
    #[inline(always)]
    pub fn walk<const TYPED: bool>(&mut self, path: Path<TYPED>) {
        if !TYPED {
            return walk(self, path.mount, path.dentry);
        }
        let length = self.length;
        if !climb::<true>(self, path.mount, path.dentry) {
            // Only an untyped walk can go on past a mount.
            self.length = length;
            walk(self, path.mount.untyped(), path.dentry.untyped());
        }
    }

    /// Begins a record whose target is a place, whether or not a file is there.
    #[inline(always)]
    pub fn begin_place<const TYPED: bool>(&mut self, kind: Kind, path: Path<TYPED>) {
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
    pub fn push_name<const TYPED: bool>(&mut self, dentry: Object) -> bool {
        let length: u32 = dentry.get::<TYPED, _>(Field::DentryNameLength);
        if self.part_length() + length as usize >= PATH_BYTES {
            return false;
        }
        if TYPED && length < SHORT_NAME_BYTES {
            let word = |index: u64| dentry.load_at::<u64>(kernel::offset(Field::DentryShortName) + 8 * index);
            if length <= 16 {
                self.push_start([word(0), word(1)], length)
            } else {
                self.push_start([word(0), word(1), word(2), word(3)], length)
            }
        } else if !self.copy(Memory::Kernel, dentry.read(Field::DentryNameText), length as usize) {
            return false;
        }
        self.push(b'/');
        true
    }
}

global! {
    fn walk(draft: &mut Draft, public_mount: Object, dentry: Object) {
        if !climb::<false>(draft, public_mount, dentry) {
            draft.mark(mark::CUT);
            draft.push(Anchor::zeroed());
        }
    }
}

/// Returns whether it came to a file system of the starting view.
#[inline(always)]
fn climb<const TYPED: bool>(draft: &mut Draft, public_mount: Object, dentry: Object) -> bool {
    draft.cursor.enter::<TYPED>(public_mount.container(Field::MountPublic));
    kernel::repeat(PATH_BYTES as u32, step::<TYPED>, &mut Walker { draft, dentry });
    draft.cursor.arrived
}

extern "C" fn step<const TYPED: bool>(_: u64, walker: &mut Walker) -> u64 {
    let (draft, dentry) = (&mut *walker.draft, walker.dentry);
    if !TYPED && dentry == draft.cursor.mount_root {
        draft.cursor.length_at_mount_root = draft.length;
    }
    let parent: Object = dentry.get::<TYPED, _>(Field::DentryParent);
    if parent != dentry {
        walker.dentry = parent;
        return if draft.push_name::<TYPED>(dentry) { AGAIN } else { DONE };
    }

    let mount = draft.cursor.mount;
    let device: u32 = dentry.get::<TYPED, Object>(Field::DentrySuperblock).get::<TYPED, _>(Field::SuperblockDevice);
    if DEVICES.get_ptr(device).is_some() {
        draft.push(Anchor { device, mount_id: mount.read(Field::MountId) });
        draft.cursor.arrived = true;
        return DONE;
    }

    // This file system was mounted later, so it is told by where it is mounted.
    let parent_mount: Object = mount.read(Field::MountParent);
    if TYPED || parent_mount == mount || draft.cursor.length_at_mount_root > draft.length {
        return DONE;
    }
    draft.mark(mark::LATER_MOUNT);
    draft.length = draft.cursor.length_at_mount_root;
    draft.cursor.enter::<TYPED>(parent_mount);
    walker.dentry = mount.read(Field::MountPoint);
    AGAIN
}
