//! Connections and first datagrams.
//!
//! TCP is taken from the kernel's own state machine, so its address cannot be faked, and its outcome is known even when
//! `connect` returns before the handshake ends.

use aya_ebpf::{macros::map, maps::LruHashMap};
use bytemuck::{Pod, Zeroable};
use eyewit_ebpf::{
    layout::Field,
    record::{Kind, mark, part},
};

use crate::{
    file::{self, AT_FDCWD, File},
    kernel::{self, Object},
    record::{self, Draft, Memory},
    walk::Path,
    watch::Watched,
};

const AF_UNIX: u16 = 1;
const AF_INET: u16 = 2;
const AF_INET6: u16 = 10;
const SOCK_STREAM: u16 = 1;
const SOCK_SEQPACKET: u16 = 5;
const IPPROTO_TCP: u16 = 6;
const TCP_ESTABLISHED: i32 = 1;
const TCP_SYN_SENT: i32 = 2;
const TCP_SYN_RECV: i32 = 3;
const ECANCELED: u8 = 125;
const SOCKADDR_UN_BYTES: u64 = 110;

/// Who began each handshake that is under way.
#[map]
static HANDSHAKES: LruHashMap<u64, Watched> = LruHashMap::with_max_entries(4096, 0);

/// A `sockaddr_in`, or a `sockaddr_in6` without its scope.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct InetAddress {
    family: u16,
    port_be: u16,
    ipv4: u32,
    ipv6: [u32; 4],
}

/// A socket address in the caller's memory.
#[derive(Clone, Copy)]
pub struct Named {
    pub address: u64,
    pub length: u64,
}

impl Named {
    /// Stands for the socket's peer.
    pub const PEER: Self = Self { address: 0, length: 0 };
}

#[inline(always)]
fn inet_address(sock: Object, port_be: u16, ipv4: Field, ipv6: Field) -> InetAddress {
    InetAddress { family: sock.read(Field::SockFamily), port_be, ipv4: sock.read(ipv4), ipv6: sock.read(ipv6) }
}

#[inline(always)]
fn remote_address(sock: Object) -> InetAddress {
    inet_address(sock, sock.read(Field::SockRemotePort), Field::SockRemote4, Field::SockRemote6)
}

#[inline(always)]
pub fn state_changed(sock: Object, old: i32, new: i32) -> Option<()> {
    if new == TCP_SYN_SENT && sock.load::<u16>(Field::SockProtocol) == IPPROTO_TCP {
        let task = Watched::current()?;
        task.dialled = true;
        if record::submit_named(task, record::header(task, Kind::Dial, sock.0), remote_address(sock)) {
            HANDSHAKES.insert(sock.0, *task, 0).ok()?;
        }
    } else if old == TCP_SYN_SENT {
        // SAFETY: the entry's memory stays valid even if another CPU evicts it.
        let task = unsafe { *HANDSHAKES.get_ptr(sock.0)? };
        let mut header = record::header(&task, Kind::Answer, sock.0);
        header.errno = match (new, sock.load::<u32>(Field::SockError)) {
            (TCP_ESTABLISHED | TCP_SYN_RECV, _) => 0,
            (_, 0) => ECANCELED,
            (_, error) => error as u8,
        };
        let port_be = sock.load::<u16>(Field::SockLocalPort).to_be();
        record::submit_named(&task, header, inet_address(sock, port_be, Field::SockLocal4, Field::SockLocal6));
        HANDSHAKES.remove(sock.0).ok()?;
    }
    Some(())
}

/// An open socket.
#[derive(Clone, Copy)]
pub struct Socket {
    file: File,
    sock: Object,
}

impl Socket {
    #[inline(always)]
    pub fn of(file: File) -> Option<Self> {
        file.is_socket()
            .then(|| Self { file, sock: file.object.read::<Object>(Field::FilePrivate).read(Field::SocketSock) })
    }

    #[inline(always)]
    fn family(self) -> u16 {
        self.sock.read(Field::SockFamily)
    }

    #[inline(always)]
    fn sends_datagrams(self) -> bool {
        !matches!(self.sock.read(Field::SockType), SOCK_STREAM | SOCK_SEQPACKET)
    }

    /// Whether a `connect` on it is an effect that no other hook reports.
    #[inline(always)]
    pub fn connect_needs_report(self, task: &mut Watched, errno: u8) -> bool {
        /// EPERM, EACCES, EADDRNOTAVAIL, ENETUNREACH and EHOSTUNREACH, which can stop TCP before it sends anything.
        const EARLY_FAILURES: [u8; 5] = [1, 13, 99, 101, 113];

        let dialled = core::mem::take(&mut task.dialled);
        match self.family() {
            AF_UNIX => true,
            // Connecting a datagram socket sends nothing, and libc does it to sort the addresses of a name.
            AF_INET | AF_INET6 if self.sends_datagrams() => false,
            AF_INET | AF_INET6 if self.sock.read::<u16>(Field::SockProtocol) == IPPROTO_TCP => {
                !dialled && EARLY_FAILURES.contains(&errno)
            }
            AF_INET | AF_INET6 => !dialled,
            _ => false,
        }
    }

    /// Reports the first datagram to an address.
    #[inline(always)]
    pub fn report_send(self, task: &Watched, draft: &mut Draft, to: Named, errno: u8) {
        if !self.sends_datagrams() {
            return;
        }
        match self.family() {
            // Its `connect` was the effect.
            AF_UNIX if to.length == 0 => return,
            AF_UNIX | AF_INET | AF_INET6 => {}
            _ => return,
        }
        self.describe(task, draft, to, errno);
        let repeat = self.file.repeat(task, draft.fingerprint());
        if !repeat.is_recent() {
            draft.submit(task);
            repeat.note(draft.header.time_ns);
        }
    }

    #[inline(always)]
    pub fn report_connect(self, task: &Watched, draft: &mut Draft, to: Named, errno: u8) {
        let has_peer = errno == 0 && self.family() == AF_UNIX;
        self.describe(task, draft, if has_peer { Named::PEER } else { to }, errno);
        draft.submit(task);
    }

    #[inline(always)]
    fn describe(self, task: &Watched, draft: &mut Draft, to: Named, errno: u8) {
        draft.begin(task, Kind::Connect, 0);
        draft.header.errno = errno;
        if to.length == 0 { add_peer(draft, self.sock) } else { add_named(draft, self.sock, to.address, to.length) }
    }
}

#[inline(never)]
fn add_peer(draft: &mut Draft, sock: Object) {
    if sock.read::<u16>(Field::SockFamily) == AF_UNIX {
        let peer: Object = sock.read(Field::UnixPeer);
        let path = Path::at(peer.member(Field::UnixPath));
        if path.dentry != Object::NULL {
            draft.walk(path);
            return draft.end_part(part::TARGET_WALK);
        }
        let address: Object = peer.read(Field::UnixAddress);
        let length: u32 = address.read(Field::AddressLength);
        draft.copy(Memory::Kernel, address.member(Field::AddressName).0, length as usize);
    } else {
        draft.push(remote_address(sock));
    }
    draft.end_part(part::TARGET_NAME);
}

#[inline(never)]
fn add_named(draft: &mut Draft, sock: Object, address: u64, length: u64) {
    draft.mark(mark::UNVERIFIED);
    let family: u16 = sock.read(Field::SockFamily);
    draft.header.detail = family.into();
    let first_byte: u8 = kernel::read_user(address + size_of_val(&family) as u64);
    if family == AF_UNIX && first_byte != 0 {
        draft.walk(file::start_of(first_byte, AT_FDCWD));
        draft.end_part(part::TARGET_WALK);
    }
    draft.copy(Memory::User, address, length.min(SOCKADDR_UN_BYTES) as usize);
    draft.end_part(part::TARGET_NAME);
}
