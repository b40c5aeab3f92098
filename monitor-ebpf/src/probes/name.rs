//! Effects that are told by a name as the caller spelled it. The sensor resolves it afterwards, so it is unverified.

use eyewit_ebpf::{
    layout::Field,
    record::{Kind, mark, part},
};

use crate::{
    errno,
    file::{self, O_CREAT, O_EXCL, O_TRUNC, O_WRITABLE},
    kernel::{self, AGAIN, DONE, Memory, Object},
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

/// Where a name starts from, and the rest of it. The links of `/proc/self` are taken here, as the sensor would be too late.
#[inline(always)]
pub fn split(text: u64, start: i32, memory: Memory) -> (Path, u64) {
    let first_byte: u8 = memory.read(text);
    let opening: [u8; 8] = if first_byte == b'/' { memory.read(text) } else { [0; 8] };
    let (first_byte, start, rest) = match &opening {
        b"/dev/fd/" => numbered(text + 8, memory),
        b"/proc/se" => match &memory.read::<[u8; 7]>(text + 8) {
            [b'l', b'f', b'/', b'f', b'd', b'/', _] => numbered(text + 14, memory),
            b"lf/cwd/" => Some((0, AT_FDCWD, text + 15)),
            b"lf/root" if memory.read::<u8>(text + 15) == b'/' => Some((b'/', start, text + 15)),
            _ => None,
        },
        _ => None,
    }
    .unwrap_or((first_byte, start, text));
    (start_of(first_byte, start), rest)
}

/// Reads a descriptor's number at the start of a name.
#[inline(always)]
fn numbered(text: u64, memory: Memory) -> Option<(u8, i32, u64)> {
    struct Number {
        next: u64,
        value: u64,
        last_byte: u64,
        memory: Memory,
    }

    extern "C" fn read_digit(_: u64, number: &mut Number) -> u64 {
        number.last_byte = number.memory.read::<u8>(number.next).into();
        let digit = number.last_byte.wrapping_sub(b'0'.into());
        if digit > 9 {
            return DONE;
        }
        (number.next, number.value) = (number.next + 1, number.value * 10 + digit);
        AGAIN
    }

    let mut number = Number { next: text, value: 0, last_byte: 0, memory };
    kernel::repeat(9, read_digit, &mut number);
    matches!(number.last_byte as u8, 0 | b'/').then_some((0, number.value as i32, number.next))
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

global! {
    /// Adds the folder that a name starts from, as `walk_part`, and the name as the part after it.
    fn add_name(draft: &mut Draft, walk_part: usize, start: i32, text: u64, memory: Memory) {
        draft.mark(mark::UNVERIFIED);
        let (folder, text) = split(text, start, memory);
        draft.walk(folder);
        draft.end_part(walk_part);
        if text != 0 {
            draft.copy_string(memory, text);
        }
        draft.end_part(walk_part + 1);
    }
}
