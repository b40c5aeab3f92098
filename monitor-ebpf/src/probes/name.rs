//! Effects that are told by a name as the caller spelled it. The sensor resolves it afterwards, so it is unverified.

use eyewit_ebpf::{
    layout::Field,
    record::{Kind, mark, part},
};

use crate::{
    errno,
    file::{self, O_CREAT, O_EXCL, O_TRUNC, O_WRITABLE},
    kernel::{Memory, Object},
    record::Draft,
    walk::Path,
};

pub const AT_FDCWD: i32 = -100;

#[derive(Clone, Copy)]
pub struct Name {
    /// The descriptor of the folder that it starts from.
    pub start: i32,
    pub text: u64,
    pub memory: Memory,
}

impl Name {
    /// From a `struct filename`.
    #[inline(always)]
    pub fn copied(start: i32, filename: Object) -> Self {
        Self { start, text: filename.read(Field::FilenameText), memory: Memory::Kernel }
    }
}

/// Where a name that begins with `first_byte` starts from.
#[inline(always)]
pub fn start_of(first_byte: u8, descriptor: i32) -> Path {
    let fs: Object = Object::current_task().read(Field::TaskFs);
    Path::at(match (first_byte, descriptor) {
        (b'/', _) => fs.member(Field::FsRoot),
        (_, AT_FDCWD) => fs.member(Field::FsWorkingFolder),
        _ => file::lookup(descriptor).member(Field::FilePath),
    })
}

/// What an open with these flags was an attempt at, if it failed.
#[inline(always)]
pub fn aim_of_open(flags: u64) -> Kind {
    match flags {
        _ if flags & (O_WRITABLE | O_CREAT | O_TRUNC) == 0 => Kind::Read,
        _ if flags & O_EXCL != 0 => Kind::Create,
        _ => Kind::Write,
    }
}

/// Whether a failure to open a file, for that aim, is worth a record.
#[inline(always)]
pub fn is_attempt(aim: Kind, errno: u8) -> bool {
    aim != Kind::Read || errno::is_denial(errno)
}

impl Draft {
    #[inline(always)]
    pub fn begin_named(&mut self, kind: Kind, marks: u16, target: Name) {
        self.begin(kind, marks);
        add_name(self, part::TARGET_WALK, target.start, target.text, target.memory);
    }

    /// A symbolic link's source is only text.
    #[inline(always)]
    pub fn add_named_source(&mut self, source: Name) {
        if self.header.marks & mark::SYMBOLIC != 0 {
            self.copy_string(source.memory, source.text);
            self.end_part(part::SOURCE_NAME);
        } else {
            add_name(self, part::SOURCE_WALK, source.start, source.text, source.memory);
        }
    }

    /// The source of a mount with these flags, if that is a path.
    #[inline(always)]
    pub fn add_mount_source(&mut self, flags: u64, text: u64, memory: Memory) {
        const MS_REMOUNT: u64 = 0x20;
        const MS_BIND_OR_MOVE: u64 = 0x3000;

        if flags & MS_BIND_OR_MOVE != 0 && flags & MS_REMOUNT == 0 && text != 0 {
            self.mark(mark::FOLLOW_SOURCE);
            add_name(self, part::SOURCE_WALK, AT_FDCWD, text, memory);
        }
    }
}

/// Adds the folder that a name starts from, as `walk_part`, and the name as the part after it.
#[inline(never)]
fn add_name(draft: &mut Draft, walk_part: usize, start: i32, text: u64, memory: Memory) {
    draft.mark(mark::UNVERIFIED);
    draft.walk(start_of(memory.read(text), start));
    draft.end_part(walk_part);
    if text != 0 {
        draft.copy_string(memory, text);
    }
    draft.end_part(walk_part + 1);
}
