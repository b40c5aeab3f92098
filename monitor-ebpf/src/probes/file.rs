//! Files that the kernel has found, and the effects that are done to them.

use eyewit_ebpf::{
    layout::Field,
    record::{FileState, Kind, known, mark},
};

use crate::{
    errno::{ENOSYS, EOPNOTSUPP, EXDEV},
    fold::Repeat,
    kernel::{self, Object},
    reach,
    record::Draft,
    sensitive,
    walk::{self, Path},
    watch::Actor,
};

pub const O_WRITABLE: u64 = 0o3;
pub const O_CREAT: u64 = 0o100;
pub const O_EXCL: u64 = 0o200;
pub const O_TRUNC: u64 = 0o1000;
pub const PROT_WRITE: u64 = 0x2;
pub const MAP_SHARED: u64 = 0x1;

/// What can be told of a file's state before an operation, once that is over. Even a write can clear set-uid.
pub const AFTERWARDS: u16 = known::IDENTITY | known::EXISTED;

const S_IFMT: u16 = 0o170_000;
const S_IFSOCK: u16 = 0o140_000;
const S_IFREG: u16 = 0o100_000;
const S_IFBLK: u16 = 0o060_000;
const S_IFDIR: u16 = 0o040_000;
const FMODE_READ: u32 = 1 << 0;
const FMODE_WRITE: u32 = 1 << 1;
const FMODE_CREATED: u32 = 1 << 20;
/// Set on the file that an overlay opens below the one that the caller has.
const FMODE_NOACCOUNT: u32 = 1 << 29;

/// A `struct file`. `TYPED` says whether the verifier knows that, which makes it cheaper to read.
#[derive(Clone, Copy)]
pub struct File<const TYPED: bool = false> {
    pub object: Object,
    inode: Object,
    format: u16,
}

impl File {
    #[inline(always)]
    pub fn of(descriptor: i32) -> Self {
        Self::at(lookup(descriptor))
    }
}

impl<const TYPED: bool> File<TYPED> {
    #[inline(always)]
    pub fn at(object: Object) -> Self {
        let inode: Object = object.get::<TYPED, _>(Field::FileInode);
        Self { object, inode, format: inode.get::<TYPED, u16>(Field::InodeMode) & S_IFMT }
    }

    /// Whether it keeps what is written, as a pipe, a terminal or `/dev/null` does not.
    #[inline(always)]
    pub fn is_storage(self) -> bool {
        self.format == S_IFREG || self.format == S_IFBLK
    }

    #[inline(always)]
    pub fn is_socket(self) -> bool {
        self.format == S_IFSOCK
    }

    #[inline(always)]
    fn has_mode(self, bit: u32) -> bool {
        self.object.get::<TYPED, u32>(Field::FileMode) & bit != 0
    }

    #[inline(always)]
    pub fn is_writable(self) -> bool {
        self.is_storage() && self.has_mode(FMODE_WRITE)
    }

    #[inline(always)]
    pub fn is_below_overlay(self) -> bool {
        self.has_mode(FMODE_NOACCOUNT)
    }

    #[inline(always)]
    pub fn path(self) -> Path {
        Path::of(self.object)
    }

    /// For the effects that come by the million.
    #[inline(always)]
    fn report(self, actor: &Actor, kind: Kind, errno: u8, known: u16) {
        if TYPED {
            report_at(actor, Path::<true>::of(self.object), kind, errno, known)
        } else {
            report(actor, &self.path(), kind, errno, known)
        }
    }

    /// What counts as doing the same again through this file. `destination` is 0 unless it sends datagrams.
    #[inline(always)]
    pub fn repeat(self, actor: &Actor, destination: u64) -> Repeat {
        let number: u64 = self.inode.get::<TYPED, _>(Field::InodeNumber);
        Repeat::of(actor, self.object.token::<TYPED>(), number ^ destination)
    }

    /// Reports what opening it did. `truncated` is left to another hook where there is one.
    #[inline(always)]
    pub fn report_open(self, actor: &Actor, truncated: bool) {
        if !self.is_storage() {
            return;
        }
        let mode: u32 = self.object.get::<TYPED, _>(Field::FileMode);
        if mode & FMODE_WRITE != 0 {
            // The kernel may have given this file the address of one that was just closed.
            self.repeat(actor, 0).forget();
        }
        if mode & FMODE_CREATED != 0 {
            return self.report(actor, Kind::Create, 0, known::IDENTITY);
        } else if truncated {
            return report(actor, &self.path(), Kind::Truncate, 0, AFTERWARDS);
        }
        let dentry: Object = self.object.get::<TYPED, _>(Field::FileDentry);
        let head = sensitive::head::<TYPED>(dentry);
        if head == u32::from_le_bytes(*b"mem\0")
            && mode & (FMODE_READ | FMODE_WRITE) != 0
            && reach::report_memory_file(actor, self.inode)
        {
            return;
        }
        if mode & FMODE_READ != 0 && sensitive::may_be::<TYPED>(dentry, head) {
            report(actor, &self.path(), Kind::Read, 0, known::ALL);
        }
    }

    /// Reports a write, unless it repeats a recent one.
    #[inline(always)]
    pub fn report_write(self, actor: &Actor, errno: u8, known: u16) {
        let repeat = self.repeat(actor, errno.into());
        // By these errors a fast way to copy says "use another".
        if repeat.is_recent() || matches!(errno, EXDEV | ENOSYS | EOPNOTSUPP) {
            return;
        }
        repeat.note();
        // A mapping holds the file below an overlay, which newer kernels give a second path.
        if !TYPED && kernel::has(Field::BackingPath) && self.is_below_overlay() {
            report(actor, &Path::at(self.object.member(Field::BackingPath)), Kind::Write, errno, known);
        } else {
            self.report(actor, Kind::Write, errno, known);
        }
    }
}

/// Reports a write if the `vm_area_struct` shares a file that it is now allowed to change.
#[inline(always)]
pub fn report_mapping(actor: &Actor, mapping: Object) {
    const VM_SHARED: u64 = 0x8;

    let file = File::<false>::at(mapping.read(Field::MappingFile));
    if mapping.read::<u64>(Field::MappingFlags) & VM_SHARED != 0 && file.is_storage() {
        file.report_write(actor, 0, known::ALL);
    }
}

global! {
    pub fn report(actor: &Actor, path: &Path, kind: Kind, errno: u8, known: u16) {
        report_at(actor, *path, kind, errno, known);
    }
}

#[inline(always)]
fn report_at<const TYPED: bool>(actor: &Actor, path: Path<TYPED>, kind: Kind, errno: u8, known: u16) {
    if !walk::is_internal(path.mount)
        && let Some(mut draft) = Draft::take(actor, errno)
    {
        draft.begin_file(kind, path, known);
        draft.submit();
    }
}

#[inline(always)]
pub fn lookup(descriptor: i32) -> Object {
    global! {
        fn lookup(descriptor: i32, file: &mut Object) {
            *file = find(descriptor);
        }
    }

    let mut file = Object::NULL;
    lookup(descriptor, &mut file);
    file
}

/// The verifier searches all the kernel's types for each pointer that is loaded from the task, so this is checked once.
#[inline(always)]
fn find(descriptor: i32) -> Object {
    let table: Object = Object::current_task().load::<Object>(Field::TaskFiles).load(Field::FilesTable);
    let index = u64::from(descriptor as u32);
    if index >= table.load::<u32>(Field::TableSize).into() {
        return Object::NULL;
    }
    Object(table.read::<u64>(Field::TableFiles) + index * 8).value()
}

/// The state of the file that a dentry names. Nothing is known if it names none.
#[inline(always)]
pub fn state<const TYPED: bool>(dentry: Object, known: u16) -> FileState {
    let inode: Object = dentry.get::<TYPED, _>(Field::DentryInode);
    FileState {
        inode: inode.get::<TYPED, _>(Field::InodeNumber),
        size: if known & known::SIZE != 0 { inode.get::<TYPED, _>(Field::InodeSize) } else { 0 },
        device: inode.get::<TYPED, Object>(Field::InodeSuperblock).get::<TYPED, _>(Field::SuperblockDevice),
        mode: inode.get::<TYPED, _>(Field::InodeMode),
        known: if inode.is_null() { 0 } else { known },
    }
}

impl Draft {
    /// Begins a record whose target is a file that exists.
    #[inline(always)]
    pub fn begin_file<const TYPED: bool>(&mut self, kind: Kind, path: Path<TYPED>, known: u16) {
        self.begin_place(kind, path);
        self.mark(if path.is_unlinked() { mark::UNLINKED } else { 0 });
        self.set_file(state::<TYPED>(path.dentry, known));
    }

    #[inline(always)]
    pub fn set_file(&mut self, file: FileState) {
        self.header.file = file;
        self.mark(if file.mode & S_IFMT == S_IFDIR { mark::FOLDER } else { 0 });
    }
}
