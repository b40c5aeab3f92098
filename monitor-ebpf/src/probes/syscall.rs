//! The `syscall` hook set: effects read at a call's exit, where its result is known and its registers still hold.

use eyewit_ebpf::{
    record::{Kind, mark, part},
    syscall::{Call, Calls, NUMBERS, Operation, Registers},
};

use crate::{
    file::{AT_FDCWD, File},
    kernel::{self, AGAIN, Object, opaque},
    record::{Author, Draft, Memory},
    socket::{Named, Socket},
    watch::Watched,
};

#[unsafe(no_mangle)]
static CALLS: Calls = [Call::IGNORED; 2 * NUMBERS];

#[unsafe(no_mangle)]
static REGISTERS: Registers = Registers { number: 0, native: [0; 6], compat: [0; 6], compat_word: 0, compat_bit: 0 };

const O_WRITABLE: u64 = 0o3;
const O_CREAT: u64 = 0o100;
const O_EXCL: u64 = 0o200;
const O_TRUNC: u64 = 0o1000;
const AT_REMOVEDIR: u64 = 0x200;
const RENAME_EXCHANGE: u64 = 0x2;
const PROT_WRITE: u64 = 0x2;
const MAP_SHARED: u64 = 0x1;
const FICLONE: u32 = 0x4004_9409;
const FICLONERANGE: u32 = 0x4020_940d;
const ENOENT: i64 = 2;

/// A call that has returned, with its arguments sorted by meaning.
struct Returned<'a> {
    task: &'a mut Watched,
    draft: &'a mut Draft,
    result: i64,
    errno: u8,
    compat: bool,
    descriptor: i32,
    name: u64,
    flags: u64,
}

#[inline(always)]
pub fn returned(registers: Object, result: i64) -> Option<()> {
    /// Set in the numbers of the x32 ABI, which are otherwise the native ones.
    const X32: u32 = 1 << 30;

    let number = (registers.load_at::<u32>(opaque(&REGISTERS.number).into()) & !X32) as usize;
    let status: u32 = Object::current_task().load_at(opaque(&REGISTERS.compat_word).into());
    let compat = status & opaque(&REGISTERS.compat_bit) != 0;
    if number >= NUMBERS {
        return None;
    }
    let call = &CALLS[opaque(&(number + usize::from(compat) * NUMBERS)) % CALLS.len()];
    let mut operation = opaque(&call.operation);
    if operation == Operation::Ignore {
        return None;
    }
    let task = Watched::current()?;
    let draft = Draft::of(Author::Syscall)?;

    let native = |index: usize| registers.load_at::<u64>(opaque(&REGISTERS.native[index]).into());
    let narrow = |index: usize| u64::from(registers.load_at::<u32>(opaque(&REGISTERS.compat[index]).into()));
    draft.arguments = if compat {
        [narrow(0), narrow(1), narrow(2), narrow(3), narrow(4), narrow(5), 0, AT_FDCWD as u64]
    } else {
        [native(0), native(1), native(2), native(3), native(4), native(5), 0, AT_FDCWD as u64]
    };
    let mut name_index = opaque(&call.target.name);
    if operation == Operation::Socket {
        (operation, name_index) = unpack_socketcall(draft)?;
    }
    let errno = errno_of(operation, result)?;
    let (descriptor, name) = (draft.argument(opaque(&call.target.descriptor)) as i32, draft.argument(name_index));
    let flags = draft.argument(opaque(&call.flags));
    let after_name = draft.argument(name_index + 1);
    let mut returned = Returned { task, draft, result, errno, compat, descriptor, name, flags };
    returned.report(operation, call, after_name)
}

/// The call's error, 0 for success, or `None` if it failed in a way that is no attempt at an effect.
#[inline(always)]
fn errno_of(operation: Operation, result: i64) -> Option<u8> {
    /// Nothing was there or all was done already (ENOENT, ENXIO, EEXIST, ENOTDIR, EISDIR), the call will be made again
    /// (EINTR, ENOEXEC, EAGAIN), or it was malformed (EBADF, EFAULT, EINVAL).
    const HARMLESS: u64 = bits([2, 6, 17, 20, 21]) | bits([4, 8, 11]) | bits([9, 14, 22]);
    const fn bits<const N: usize>(numbers: [u32; N]) -> u64 {
        let (mut set, mut index) = (0, 0);
        while index < N {
            set |= 1 << numbers[index];
            index += 1;
        }
        set
    }

    match result.wrapping_neg() {
        ENOENT if operation == Operation::Connect => Some(ENOENT as u8),
        errno @ 1..64 if HARMLESS >> errno & 1 != 0 => None,
        errno @ 1..256 => Some(errno as u8),
        // The kernel's own codes for a call that it restarts.
        256..4096 => None,
        _ => Some(0),
    }
}

/// Puts the arguments of the call that `socketcall` stands for in place. Returns it, and the index of its name.
#[inline(always)]
fn unpack_socketcall(draft: &mut Draft) -> Option<(Operation, u8)> {
    let (call, count) = match draft.argument(0) {
        3 => ((Operation::Connect, 1), 3),
        9 => ((Operation::Write, 1), 1),
        11 => ((Operation::SendTo, 4), 6),
        16 => ((Operation::SendMessage, 1), 2),
        20 => ((Operation::SendMessages, 1), 2),
        _ => return None,
    };
    let block = draft.argument(1);
    let word = |index: u64| if index < count { kernel::read_user::<u32>(block + 4 * index).into() } else { 0 };
    draft.arguments[..6].copy_from_slice(&[word(0), word(1), word(2), 0, word(4), word(5)]);
    Some(call)
}

impl Returned<'_> {
    #[inline(always)]
    fn report(&mut self, operation: Operation, call: &Call, after_name: u64) -> Option<()> {
        let named = Named { address: self.name, length: if self.name == 0 { 0 } else { (after_name as u32).into() } };
        let succeeded = self.errno == 0;
        match operation {
            Operation::Exec if !succeeded => self.by_name(Kind::Exec, 0),
            Operation::Open => self.opened(self.flags),
            Operation::OpenHow => self.opened(kernel::read_user(self.flags)),
            Operation::OpenNew => self.opened(O_WRITABLE | O_CREAT | O_TRUNC),
            Operation::Write | Operation::Allocate => self.wrote(self.result != 0 || operation == Operation::Allocate),
            Operation::Map => {
                let protection = self.draft.argument(opaque(&call.flags).wrapping_sub(1));
                self.changed(succeeded && self.flags & MAP_SHARED != 0 && protection & PROT_WRITE != 0);
            }
            Operation::Ioctl => self.changed(succeeded && matches!(self.flags as u32, FICLONE | FICLONERANGE)),
            Operation::Truncate if self.name != 0 => self.by_name(Kind::Truncate, 0),
            Operation::Truncate => File::of(self.descriptor).report(self.task, self.draft, Kind::Truncate, self.errno),
            Operation::MakeNode => self.by_name(Kind::Create, 0),
            Operation::MakeFolder => self.by_name(Kind::Create, mark::FOLDER),
            Operation::Delete => {
                self.by_name(Kind::Delete, if self.flags & AT_REMOVEDIR != 0 { mark::FOLDER } else { 0 })
            }
            Operation::DeleteFolder => self.by_name(Kind::Delete, mark::FOLDER),
            Operation::Rename => {
                self.with_source(
                    call,
                    Kind::Rename,
                    if self.flags & RENAME_EXCHANGE != 0 { mark::EXCHANGE } else { 0 },
                );
            }
            Operation::Link => self.with_source(call, Kind::Link, 0),
            Operation::Symlink => self.with_source(call, Kind::Link, mark::SYMBOLIC),
            Operation::Connect => {
                let socket = Socket::of(File::of(self.descriptor))?;
                if socket.connect_needs_report(self.task, self.errno) {
                    socket.report_connect(self.task, self.draft, named, self.errno);
                }
            }
            Operation::SendTo => self.sent(named),
            Operation::SendMessage | Operation::SendMessages => {
                let count = if operation == Operation::SendMessages && succeeded { self.result as u32 } else { 1 };
                kernel::repeat(count, sent_message, self);
            }
            Operation::Exec | Operation::Socket | Operation::Ignore => {}
        }
        Some(())
    }

    #[inline(always)]
    fn opened(&mut self, flags: u64) {
        if flags & (O_WRITABLE | O_CREAT | O_TRUNC) == 0 {
            return;
        }
        if self.errno != 0 {
            return self.by_name(if flags & O_EXCL != 0 { Kind::Create } else { Kind::Write }, 0);
        }
        let file = File::of(self.result as i32);
        if !file.is_storage() {
            return;
        }
        // The kernel may have given this file the address of one that was just closed.
        file.repeat(self.task, 0).forget();
        let created = file.was_created();
        if created || flags & O_TRUNC != 0 {
            file.report(self.task, self.draft, if created { Kind::Create } else { Kind::Truncate }, 0);
        }
    }

    /// A call that writes to a file or a socket alike. An empty datagram is still sent, but an empty write is nothing.
    #[inline(always)]
    fn wrote(&mut self, anything: bool) {
        let file = File::of(self.descriptor);
        if let Some(socket) = Socket::of(file) {
            socket.report_send(self.task, self.draft, Named::PEER, self.errno);
        } else if anything && file.is_storage() && !matches!(self.errno, EXDEV | ENOSYS | EOPNOTSUPP) {
            file.report_write(self.task, self.draft, self.errno);
        }
    }

    #[inline(always)]
    fn changed(&mut self, changed: bool) {
        if changed {
            let file = File::of(self.descriptor);
            if file.is_storage() {
                file.report_write(self.task, self.draft, 0);
            }
        }
    }

    #[inline(always)]
    fn sent(&mut self, to: Named) {
        self.task.dialled = false;
        if let Some(socket) = Socket::of(File::of(self.descriptor)) {
            socket.report_send(self.task, self.draft, to, self.errno);
        }
    }

    #[inline(always)]
    fn begin_named(&mut self, kind: Kind, marks: u16) {
        self.draft.begin(self.task, kind, 0);
        self.draft.header.errno = self.errno;
        self.draft.mark(marks);
        self.draft.add_named_file(part::TARGET_WALK, self.descriptor, self.name);
    }

    #[inline(always)]
    fn by_name(&mut self, kind: Kind, marks: u16) {
        self.begin_named(kind, marks);
        self.draft.submit(self.task);
    }

    #[inline(always)]
    fn with_source(&mut self, call: &Call, kind: Kind, marks: u16) {
        self.begin_named(kind, marks);
        let name = self.draft.argument(opaque(&call.source.name));
        if marks == mark::SYMBOLIC {
            self.draft.copy_string(Memory::User, name);
            self.draft.end_part(part::SOURCE_NAME);
        } else {
            let descriptor = self.draft.argument(opaque(&call.source.descriptor)) as i32;
            self.draft.add_named_file(part::SOURCE_WALK, descriptor, name);
        }
        self.draft.submit(self.task);
    }
}

/// Errors by which a fast way to copy says "use another".
const EXDEV: u8 = 18;
const ENOSYS: u8 = 38;
const EOPNOTSUPP: u8 = 95;

/// Reads the destination at the start of one `mmsghdr` of an array, or of a lone `msghdr`.
extern "C" fn sent_message(index: u64, call: &mut Returned) -> u64 {
    let index = u64::from(index as u32);
    let (address, length) = if call.compat {
        let [address, length]: [u32; 2] = kernel::read_user(call.name + index * 32);
        (address.into(), length)
    } else {
        let [address, length]: [u64; 2] = kernel::read_user(call.name + index * 64);
        (address, length as u32)
    };
    call.sent(Named { address, length: if address == 0 { 0 } else { length.into() } });
    AGAIN
}
