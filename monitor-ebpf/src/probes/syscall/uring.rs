//! io_uring, whose operations make no syscall. A request's names are staged when it is submitted, as the kernel frees
//! them early. Its file and its result are read when it completes.

use aya_ebpf::{macros::map, maps::HashMap};
use bytemuck::Zeroable;
use eyewit_ebpf::{
    layout::Field::{self, *},
    record::{Kind, VOID, known, mark},
    syscall::{AT_REMOVEDIR, AT_SYMLINK_FOLLOW, RENAME_EXCHANGE},
};

use crate::{
    address::Given,
    call,
    errno::{self, EHOSTUNREACH},
    file::{self, AFTERWARDS, File, O_CREAT, O_EXCL, O_TRUNC, O_WRITABLE},
    kernel::{self, Memory, Object},
    name::{self, AT_FDCWD, Name},
    record::{self, Draft},
    socket::Socket,
    watch::{Actor, Loss, Watched},
};

const WRITEV: u8 = 2;
const WRITE_FIXED: u8 = 5;
const SENDMSG: u8 = 9;
const CONNECT: u8 = 16;
const FALLOCATE: u8 = 17;
const OPENAT: u8 = 18;
const WRITE: u8 = 23;
const SEND: u8 = 26;
const OPENAT2: u8 = 28;
const SPLICE: u8 = 30;
const RENAMEAT: u8 = 35;
const UNLINKAT: u8 = 36;
const MKDIRAT: u8 = 37;
const SYMLINKAT: u8 = 38;
const LINKAT: u8 = 39;
const FSETXATTR: u8 = 41;
const SETXATTR: u8 = 42;
const SEND_ZC: u8 = 47;
const SENDMSG_ZC: u8 = 48;
const FTRUNCATE: u8 = 55;
const BIND: u8 = 56;
const LISTEN: u8 = 57;
const WRITEV_FIXED: u8 = 61;

/// Whose each request under way is. It can complete in any task.
#[map]
static REQUESTS: HashMap<u64, Actor> = HashMap::with_max_entries(8192, 0);

tracepoint! {
    /// `(struct io_kiocb *request)`.
    on_io_uring_submit_req(context) => submitted(Object(context.arg(0)).untyped());
    /// `(void *ring, void *request, ...)`.
    on_io_uring_complete(context) => completed(Object(context.arg(1)));
    /// The completion queue was full, and the kernel does not say for which request.
    on_io_uring_cqe_overflow(_) => Watched::current().map(|task| task.actor.count(Loss::Unfollowed));
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Open,
    Name,
    Write,
    Send,
    /// Any other change through an open file or socket.
    Other,
}

#[inline(always)]
fn family(opcode: u8) -> Option<Family> {
    Some(match opcode {
        OPENAT | OPENAT2 => Family::Open,
        RENAMEAT | UNLINKAT | MKDIRAT | SYMLINKAT | LINKAT | SETXATTR => Family::Name,
        WRITE | WRITEV | WRITE_FIXED | WRITEV_FIXED | SPLICE | FALLOCATE => Family::Write,
        SEND | SEND_ZC | SENDMSG | SENDMSG_ZC => Family::Send,
        CONNECT | BIND | LISTEN | FTRUNCATE | FSETXATTR => Family::Other,
        _ => return None,
    })
}

#[inline(always)]
fn submitted(request: Object) -> Option<()> {
    const REQ_F_FIXED_FILE: u32 = 1 << 0;
    const REQ_F_CQE_SKIP: u32 = 1 << 6;

    // An entry whose completion overflowed must not be taken for the next request at that address.
    if REQUESTS.get_ptr(request.0).is_some() {
        REQUESTS.remove(request.0).ok();
    }
    let actor = &Watched::current()?.actor;
    let (opcode, flags): (u8, u32) = (request.read(UringOpcode), request.read(UringFlags));
    let family = family(opcode)?;
    if flags & REQ_F_CQE_SKIP != 0 {
        let is_stream = || Socket::of(File::of(request.read(UringDescriptor))).is_some_and(|to| !to.sends_datagrams);
        let is_harmless =
            matches!(family, Family::Write | Family::Send) && flags & REQ_F_FIXED_FILE == 0 && is_stream();
        return (!is_harmless).then(|| actor.count(Loss::Unfollowed));
    }
    if REQUESTS.insert(request.0, *actor, 0).is_err() {
        actor.count(Loss::Unfollowed);
    } else if matches!(family, Family::Open | Family::Name) {
        stage(actor, request, opcode)?;
    }
    Some(())
}

#[inline(always)]
fn stage(actor: &Actor, request: Object, opcode: u8) -> Option<()> {
    let name = |start: Field, name: Field| Name::copied(request.read(start), request.read(name));
    let if_flag = |flags: Field, flag: u32, marks: u16| if request.read::<u32>(flags) & flag != 0 { marks } else { 0 };
    let link = || (name(UringLinkStart, UringLinkName), Some(name(UringLinkSourceStart, UringLinkSourceName)));
    let (kind, marks, (target, source)) = match opcode {
        RENAMEAT => (
            Kind::Rename,
            if_flag(UringRenameFlags, RENAME_EXCHANGE.into(), mark::EXCHANGE),
            (name(UringRenameStart, UringRenameName), Some(name(UringRenameSourceStart, UringRenameSourceName))),
        ),
        UNLINKAT => (
            Kind::Delete,
            if_flag(UringDeleteFlags, AT_REMOVEDIR.into(), mark::FOLDER),
            (name(UringDeleteStart, UringDeleteName), None),
        ),
        MKDIRAT => (Kind::Create, mark::FOLDER, (name(UringFolderStart, UringFolderName), None)),
        SYMLINKAT => (Kind::Link, mark::SYMBOLIC, link()),
        LINKAT => (Kind::Link, if_flag(UringLinkFlags, AT_SYMLINK_FOLLOW.into(), mark::FOLLOW_SOURCE), link()),
        SETXATTR => (Kind::Xattr, mark::FOLLOW, (Name::copied(AT_FDCWD, request.read(UringXattrName)), None)),
        _ => (kind_of_open(request.read(UringOpenFlags)), mark::FOLLOW, (name(UringOpenStart, UringOpenName), None)),
    };
    let mut draft = Draft::take(actor, 0)?;
    draft.begin_named(kind, marks, target);
    if let Some(source) = source {
        draft.add_named_source(source);
    }
    draft.stage(request.0).then_some(())
}

#[inline(always)]
fn kind_of_open(flags: u64) -> Kind {
    if flags & (O_TRUNC | O_CREAT) == O_TRUNC { Kind::Truncate } else { name::aim_of_open(flags) }
}

#[inline(always)]
fn completed(request: Object) -> Option<()> {
    // SAFETY: the entry's memory stays valid even once it is removed.
    let actor = &unsafe { *REQUESTS.get_ptr(request.0)? };
    REQUESTS.remove(request.0).ok()?;
    let (opcode, result, file): (u8, i32, Object) =
        (request.read(UringOpcode), request.read(UringResult), request.read(UringFile));
    let errno = if opcode == CONNECT { errno::of_connect(result.into()) } else { errno::of(result.into()) };
    let conclude =
        |errno: Option<u8>| record::submit_outcome(actor, request.0, errno.unwrap_or(VOID), Zeroable::zeroed());
    let given = |address, length| Given::new(request.read(address), length, Memory::User);
    match (family(opcode)?, opcode) {
        (Family::Open, _) => conclude(errno.and_then(|errno| opened(actor, request, errno, result))),
        (Family::Name, _) => conclude(errno),
        (Family::Write, _) => super::wrote(actor, file, errno?, result != 0 || opcode == FALLOCATE),
        (Family::Send, _) => {
            let to = match opcode {
                SENDMSG | SENDMSG_ZC => super::destination(request.read(UringSendMessage), call::is_compat()),
                _ if kernel::has(UringSendAddress) => {
                    given(UringSendAddress, request.read::<u16>(UringSendLength).into())
                }
                // Newer kernels have freed the destination by now.
                _ => return Socket::of(File::at(file))?.sends_datagrams.then(|| actor.count(Loss::Unfollowed)),
            };
            super::sent(actor, file, &mut { to }, errno?);
        }
        (_, CONNECT) => {
            let to = given(UringConnectAddress, request.read(UringConnectLength));
            Socket::of(File::at(file))?.report_connect(actor, to, errno?, matches!(errno?, 0 | EHOSTUNREACH))?;
        }
        (_, BIND) if errno? == 0 => Socket::of(File::at(file))?.report_bind(actor, Given::NONE, 0)?,
        (_, LISTEN) => Socket::of(File::at(file))?.report_listen(actor, Given::NONE, errno?)?,
        (_, FTRUNCATE | FSETXATTR) => {
            let (kind, known) = if opcode == FTRUNCATE { (Kind::Truncate, 0) } else { (Kind::Xattr, known::SIZE) };
            file::report(actor, &File::<false>::at(file).path(), kind, errno?, AFTERWARDS | known);
        }
        _ => {}
    }
    Some(())
}

/// The outcome of the staged name, or `None` if that is no effect, or has been reported more exactly by its file.
#[inline(always)]
fn opened(actor: &Actor, request: Object, errno: u8, descriptor: i32) -> Option<u8> {
    const O_WRONLY: u64 = 1;

    let flags: u64 = request.read(UringOpenFlags);
    let kind = kind_of_open(flags);
    if errno != 0 {
        return name::is_attempt(kind, errno).then_some(errno);
    }
    let has_descriptor = request.read::<u32>(UringOpenSlot) == 0;
    if has_descriptor && Watched::current().is_some_and(|task| task.actor.process == actor.process) {
        super::opened(actor, descriptor, flags);
        return None;
    }
    // The file is in the ring's own table, so nothing shows whether it is new, or is read as well as written.
    if kind == Kind::Write && flags & (O_WRITABLE | O_CREAT | O_EXCL) != O_WRONLY {
        actor.count(Loss::Unfollowed);
    }
    (kind != Kind::Write).then_some(0)
}
