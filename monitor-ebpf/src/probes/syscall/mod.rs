//! The `syscall` hook set: effects read at a call's exit, where its result is known and its registers still hold.

mod mapping;
mod uring;

use eyewit_ebpf::{
    record::{Kind, mark},
    syscall::{Call, Operation},
};

use crate::{
    address::Given,
    call::Frame,
    errno::{self, ENOSYS},
    file::{self, AFTERWARDS, File, O_CREAT, O_TRUNC, O_WRITABLE},
    kernel::{self, AGAIN, Memory, Object, opaque},
    name::{self, Name},
    reach,
    record::Draft,
    socket::Socket,
    watch::{Actor, Loss, Watched},
};

const FICLONE: u32 = 0x4004_9409;
const FICLONERANGE: u32 = 0x4020_940d;
const PTRACE_TRACEME: u64 = 0;
const PTRACE_ATTACH: u64 = 16;
const PTRACE_SEIZE: u64 = 0x4206;

tracepoint! {
    /// `(struct pt_regs *registers, long result)`.
    on_sys_exit(context) => returned(Frame::at(Object(context.arg(0))), context.arg(1));
}

/// A call that has returned, with its arguments sorted by meaning.
struct Returned<'a> {
    task: &'a mut Watched,
    draft: &'a mut Draft,
    result: i64,
    is_compat: bool,
    target: Name,
    flags: u64,
}

#[inline(always)]
fn returned(frame: Frame, result: i64) -> Option<()> {
    let Some(call) = frame.call() else {
        if frame.is_x32_only() && result != -i64::from(ENOSYS) {
            Watched::current()?.actor.count(Loss::Unfollowed);
        }
        return None;
    };
    let mut operation = opaque(&call.operation);
    if operation == Operation::Ignore {
        return None;
    }
    let task = Watched::current()?;
    let mut draft = Draft::take(&task.actor, 0)?;
    frame.load_arguments(&mut draft);
    let mut name_index = opaque(&call.target.name);
    if matches!(operation, Operation::Socket | Operation::MapIndirect) {
        (operation, name_index) = unpack(&mut draft, operation)?;
    }
    draft.header.errno = if operation == Operation::Connect { errno::of_connect(result) } else { errno::of(result) }?;
    let target = Name { text: draft.argument(name_index), ..draft.named(&call.target) };
    let (flags, address) = (
        draft.argument(opaque(&call.flags)),
        Given::new(target.text, draft.argument(name_index + 1) as u32, Memory::User),
    );
    Returned { task, draft: &mut draft, result, is_compat: frame.is_compat, target, flags }
        .report(operation, call, address)
}

/// Puts arguments that are behind a pointer in place. Returns the call that they are for, and the index of its name.
#[inline(always)]
fn unpack(draft: &mut Draft, operation: Operation) -> Option<(Operation, u8)> {
    let (call, count, block) = match (operation, draft.argument(0), draft.argument(1)) {
        (Operation::MapIndirect, block, _) => ((Operation::Map, 0), 5, block),
        (_, 2, block) => ((Operation::Bind, 1), 3, block),
        (_, 3, block) => ((Operation::Connect, 1), 3, block),
        (_, 4, block) => ((Operation::Listen, 1), 1, block),
        (_, 9, block) => ((Operation::Write, 1), 1, block),
        (_, 11, block) => ((Operation::SendTo, 4), 6, block),
        (_, 16, block) => ((Operation::SendMessage, 1), 2, block),
        (_, 20, block) => ((Operation::SendMessages, 1), 2, block),
        _ => return None,
    };
    let word = |index: u64| if index < count { kernel::read_user::<u32>(block + 4 * index).into() } else { 0 };
    draft.arguments[..6].copy_from_slice(&[word(0), word(1), word(2), word(3), word(4), word(5)]);
    Some(call)
}

impl Returned<'_> {
    #[inline(always)]
    fn report(&mut self, operation: Operation, call: &Call, address: Given) -> Option<()> {
        let (actor, errno, descriptor) = (&self.task.actor, self.draft.errno(), self.target.start);
        match operation {
            Operation::Exec if errno != 0 => self.report_named(Kind::Exec),
            Operation::Open | Operation::OpenHow | Operation::OpenNew => self.opened(match operation {
                Operation::Open => self.flags,
                Operation::OpenHow => kernel::read_user(self.flags),
                _ => O_WRITABLE | O_CREAT | O_TRUNC,
            }),
            Operation::Write | Operation::Allocate => {
                wrote(actor, file::lookup(descriptor), errno, self.result != 0 || operation == Operation::Allocate);
            }
            Operation::Ioctl if errno == 0 && matches!(self.flags as u32, FICLONE | FICLONERANGE) => {
                wrote(actor, file::lookup(descriptor), 0, true);
            }
            Operation::Map if errno == 0 => {
                mapping::mapped(
                    actor,
                    descriptor,
                    self.draft.argument(opaque(&call.flags).wrapping_sub(1)),
                    self.flags,
                );
            }
            Operation::Protect if errno == 0 => {
                mapping::protected(actor, self.draft.argument(0), self.draft.argument(1), self.flags)
            }
            Operation::Submit if errno == 0 => kernel::repeat(self.result as u32, submitted, self),
            Operation::Change => self.draft.report_change(call),
            Operation::Mount => {
                self.draft.begin_named(Kind::Mount, mark::FOLLOW, self.target);
                self.draft.add_mount_source(self.flags, self.draft.argument(0), Memory::User);
                self.draft.submit();
            }
            Operation::Trace if self.flags == PTRACE_TRACEME => reach::report(actor, actor.pid, errno, 0),
            Operation::Trace if !matches!(self.flags, PTRACE_ATTACH | PTRACE_SEIZE) => {}
            Operation::Trace | Operation::ReachPid => reach::report_numbered(actor, descriptor as u32, errno),
            Operation::ReachPidfd => reach::report_other(actor, reach::behind_pidfd(file::lookup(descriptor)), errno),
            Operation::Bind => Socket::of(File::of(descriptor))?.report_bind(actor, address, errno)?,
            Operation::Listen => Socket::of(File::of(descriptor))?.report_listen(actor, Given::NONE, errno)?,
            Operation::Connect => {
                let dialled = core::mem::take(&mut self.task.dialled);
                Socket::of(File::of(descriptor))?.report_connect(&self.task.actor, address, errno, dialled)?;
            }
            Operation::SendTo => self.sent(address),
            Operation::SendMessage | Operation::SendMessages => {
                let count = if operation == Operation::SendMessages && errno == 0 { self.result as u32 } else { 1 };
                kernel::repeat(count, sent_message, self);
            }
            _ => {}
        }
        Some(())
    }

    #[inline(always)]
    fn opened(&mut self, flags: u64) {
        let (errno, aim) = (self.draft.errno(), name::aim_of_open(flags));
        if errno == 0 {
            opened(&self.task.actor, self.result as i32, flags);
        } else if name::is_attempt(aim, errno) {
            self.report_named(aim);
        }
    }

    #[inline(always)]
    fn sent(&mut self, to: Given) {
        self.task.dialled = false;
        sent(&self.task.actor, file::lookup(self.target.start), &mut { to }, self.draft.errno());
    }

    #[inline(always)]
    fn report_named(&mut self, kind: Kind) {
        self.draft.begin_named(kind, mark::FOLLOW, self.target);
        self.draft.submit();
    }
}

global! {
    fn opened(actor: &Actor, descriptor: i32, flags: u64) {
        File::of(descriptor).report_open(actor, flags & O_TRUNC != 0);
    }
}

/// A call that writes to a file or a socket alike. An empty datagram is still sent, but an empty write is nothing.
///
/// Linux 6.1 has no stack left for this to be a function of its own.
#[inline(always)]
fn wrote(actor: &Actor, file: Object, errno: u8, anything: bool) {
    let opened = File::<false>::at(file);
    if opened.is_socket() {
        sent(actor, file, &mut { Given::NONE }, errno);
    } else if anything && opened.is_storage() {
        opened.report_write(actor, errno, AFTERWARDS);
    }
}

global! {
    fn sent(actor: &Actor, file: Object, to: &mut Given, errno: u8) {
        Socket::of(File::at(file)).and_then(|socket| socket.report_send(actor, *to, errno));
    }
}

/// The destination at the start of a `msghdr` in the caller's memory.
#[inline(always)]
fn destination(message: u64, is_compat: bool) -> Given {
    let [address, length] =
        if is_compat { kernel::read_user::<[u32; 2]>(message).map(u64::from) } else { kernel::read_user(message) };
    Given::new(address, length as u32, Memory::User)
}

/// One `mmsghdr` of an array, or a lone `msghdr`.
extern "C" fn sent_message(index: u64, call: &mut Returned) -> u64 {
    let offset = u64::from(index as u32) * if call.is_compat { 32 } else { 64 };
    call.sent(destination(call.target.text + offset, call.is_compat));
    AGAIN
}

/// One `iocb` of `io_submit`, which is read after the kernel read it.
extern "C" fn submitted(index: u64, call: &mut Returned) -> u64 {
    const IOCB_CMD_PWRITE: u16 = 1;
    const IOCB_CMD_PWRITEV: u16 = 8;

    let (array, index) = (call.target.text, u64::from(index as u32));
    let block: u64 = if call.is_compat {
        kernel::read_user::<u32>(array + 4 * index).into()
    } else {
        kernel::read_user(array + 8 * index)
    };
    let [opcode, descriptor]: [u32; 2] = kernel::read_user(block + 16);
    if matches!(opcode as u16, IOCB_CMD_PWRITE | IOCB_CMD_PWRITEV) {
        call.task.actor.marks |= mark::UNVERIFIED;
        wrote(&call.task.actor, file::lookup(descriptor as i32), 0, true);
        call.task.actor.marks &= !mark::UNVERIFIED;
    }
    AGAIN
}
