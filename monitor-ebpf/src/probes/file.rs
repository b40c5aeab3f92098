//! Open files, and the effects that are done through them or to a name.

use eyewit_ebpf::{
    layout::Field,
    record::{Kind, mark, part},
};

use crate::{
    fold::Repeat,
    kernel::{self, Object},
    record::{Draft, Memory},
    walk::Path,
    watch::Watched,
};

pub const AT_FDCWD: i32 = -100;

const S_IFMT: u16 = 0o170_000;
const S_IFSOCK: u16 = 0o140_000;
const S_IFREG: u16 = 0o100_000;
const S_IFBLK: u16 = 0o060_000;
const FMODE_CREATED: u32 = 1 << 20;

/// A `struct file`, with what every caller needs of its inode.
#[derive(Clone, Copy)]
pub struct File {
    pub object: Object,
    inode: Object,
    format: u16,
}

impl File {
    #[inline(always)]
    pub fn of(descriptor: i32) -> Self {
        let object = lookup(descriptor);
        let inode: Object = object.read(Field::FileInode);
        Self { object, inode, format: inode.read::<u16>(Field::InodeMode) & S_IFMT }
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
    pub fn was_created(self) -> bool {
        self.object.read::<u32>(Field::FileMode) & FMODE_CREATED != 0
    }

    /// What counts as doing the same again through this file. `destination` is 0 unless it sends datagrams.
    #[inline(always)]
    pub fn repeat(self, task: &Watched, destination: u64) -> Repeat {
        Repeat::of(task, self.object, self.inode.read::<u64>(Field::InodeNumber) ^ destination)
    }

    /// Reports a write, unless it repeats a recent one.
    #[inline(always)]
    pub fn report_write(self, task: &Watched, draft: &mut Draft, errno: u8) {
        let repeat = self.repeat(task, errno.into());
        if !repeat.is_recent() {
            self.report(task, draft, Kind::Write, errno);
            repeat.note(draft.header.time_ns);
        }
    }

    #[inline(always)]
    pub fn report(self, task: &Watched, draft: &mut Draft, kind: Kind, errno: u8) {
        draft.begin(task, kind, 0);
        draft.header.errno = errno;
        draft.add_open_file(Path::of(self.object));
        // A memfd is memory until it is run.
        if draft.header.marks & mark::ANONYMOUS == 0 {
            draft.submit(task);
        }
    }
}

#[inline(always)]
fn lookup(descriptor: i32) -> Object {
    let table: Object = Object::current_task().load::<Object>(Field::TaskFiles).load(Field::FilesTable);
    let index = u64::from(descriptor as u32);
    if index >= table.load::<u32>(Field::TableSize).into() {
        return Object::NULL;
    }
    Object(table.read::<u64>(Field::TableFiles) + index * 8).value()
}

/// Where a name that begins with `first_byte` starts from.
#[inline(always)]
pub fn start_of(first_byte: u8, descriptor: i32) -> Path {
    let fs: Object = Object::current_task().read(Field::TaskFs);
    Path::at(match (first_byte, descriptor) {
        (b'/', _) => fs.member(Field::FsRoot),
        (_, AT_FDCWD) => fs.member(Field::FsWorkingFolder),
        _ => lookup(descriptor).member(Field::FilePath),
    })
}

impl Draft {
    /// Makes an open file the target.
    #[inline(always)]
    pub fn add_open_file(&mut self, path: Path) {
        let unlinked = path.is_unlinked();
        if unlinked && path.is_anonymous() {
            self.mark(mark::ANONYMOUS);
            self.push_name(path.dentry);
        } else {
            self.mark(if unlinked { mark::UNLINKED } else { 0 });
            self.walk(path);
        }
        self.end_part(part::TARGET_WALK);
    }

    /// Adds a name from the caller's memory, as the part after `walk_part`, and the folder that it starts from.
    #[inline(never)]
    pub fn add_named_file(&mut self, walk_part: usize, descriptor: i32, name: u64) {
        self.mark(mark::UNVERIFIED);
        self.walk(start_of(kernel::read_user(name), descriptor));
        self.end_part(walk_part);
        self.copy_string(Memory::User, name);
        self.end_part(walk_part + 1);
    }
}
