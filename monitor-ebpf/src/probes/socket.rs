//! What is done with a socket, TCP handshakes aside: connecting, sending a first datagram, and serving.

use eyewit_ebpf::{
    layout::Field,
    record::{Kind, known},
};

use crate::{
    address::{self, AF_INET, AF_INET6, AF_UNIX, Given, InetAddress},
    errno::{self, EACCES, EADDRNOTAVAIL, EHOSTUNREACH, ENETUNREACH, EPERM},
    file::{self, File},
    handshake::IPPROTO_TCP,
    kernel::Object,
    record::Draft,
    walk::Path,
    watch::Actor,
};

/// Its subflows are TCP.
const IPPROTO_MPTCP: u16 = 262;
const SOCK_STREAM: u16 = 1;
const SOCK_SEQPACKET: u16 = 5;

/// An open socket.
#[derive(Clone, Copy)]
pub struct Socket {
    file: Object,
    sock: Object,
    family: u16,
    pub sends_datagrams: bool,
}

impl Socket {
    #[inline(always)]
    pub fn of(file: File) -> Option<Self> {
        file.is_socket().then(|| Self::at(file.object.read(Field::FilePrivate)))?
    }

    /// From a `struct socket`. `None` for the kernel's own, and for families that reach no other program.
    #[inline(always)]
    pub fn at(socket: Object) -> Option<Self> {
        let (file, sock): (Object, Object) = (socket.read(Field::SocketFile), socket.read(Field::SocketSock));
        let (family, sends_datagrams) = (sock.read(Field::SockFamily), is_datagram_type(sock.read(Field::SockType)));
        (!file.is_null() && matches!(family, AF_UNIX | AF_INET | AF_INET6)).then_some(Self {
            file,
            sock,
            family,
            sends_datagrams,
        })
    }

    #[inline(always)]
    pub fn protocol(self) -> u16 {
        self.sock.read(Field::SockProtocol)
    }

    /// Reports a `connect`, if it is an effect that no other hook reports. `dialled` says that it began a TCP handshake.
    #[inline(always)]
    pub fn report_connect(self, actor: &Actor, to: Given, errno: u8, dialled: bool) -> Option<()> {
        let is_effect = match self.family {
            AF_UNIX => true,
            // Connecting a datagram socket sends nothing, and libc does it to sort the addresses of a name.
            _ if self.sends_datagrams || dialled => false,
            // These can stop TCP before it sends anything.
            _ => {
                !matches!(self.protocol(), IPPROTO_TCP | IPPROTO_MPTCP)
                    || matches!(errno, EPERM | EACCES | EADDRNOTAVAIL | ENETUNREACH | EHOSTUNREACH)
            }
        };
        let mut draft = is_effect.then(|| Draft::take(actor, errno))??;
        self.describe_peer(&mut draft, if errno == 0 && self.family == AF_UNIX { Given::NONE } else { to });
        draft.submit();
        Some(())
    }

    /// Reports the first datagram to an address.
    #[inline(always)]
    pub fn report_send(self, actor: &Actor, to: Given, errno: u8) -> Option<()> {
        // A Unix socket's `connect` was the effect.
        if !self.sends_datagrams || self.family == AF_UNIX && to.length == 0 {
            return None;
        }
        let mut draft = Draft::take(actor, errno)?;
        self.describe_peer(&mut draft, to);
        let repeat = File::<false>::at(self.file).repeat(actor, draft.fingerprint());
        if !repeat.is_recent() {
            repeat.note();
            draft.submit();
        }
        Some(())
    }

    /// Reports a `bind` that made a file, began to serve datagrams, or was an attempt to serve.
    #[inline(always)]
    pub fn report_bind(self, actor: &Actor, to: Given, errno: u8) -> Option<()> {
        let is_unix = self.family == AF_UNIX;
        if is_unix && errno == 0 {
            let path = <Path>::at(self.sock.member(Field::UnixPath));
            if !path.dentry.is_null() {
                file::report(actor, &path, Kind::Create, 0, known::IDENTITY);
            }
        }
        // A client binds to any port.
        let is_chosen =
            if is_unix { errno == 0 || errno::is_denial(errno) } else { to.length == 0 || to.start::<u16>() != 0 };
        (is_chosen && (errno != 0 || self.sends_datagrams)).then_some(())?;
        self.report_listen(actor, if errno == 0 { Given::NONE } else { to }, errno)
    }

    #[inline(always)]
    pub fn report_listen(self, actor: &Actor, on: Given, errno: u8) -> Option<()> {
        let draft = &mut *Draft::take(actor, errno)?;
        draft.begin(Kind::Listen, 0);
        match self.family {
            _ if on.length != 0 => address::add_given(draft, self.family, on),
            AF_UNIX => address::add_unix(draft, self.sock),
            _ => draft.add_inet_address(InetAddress::local::<false>(self.sock)),
        }
        draft.submit();
        Some(())
    }

    #[inline(always)]
    fn describe_peer(self, draft: &mut Draft, to: Given) {
        draft.begin(Kind::Connect, 0);
        match self.family {
            _ if to.length != 0 => address::add_given(draft, self.family, to),
            AF_UNIX => address::add_unix(draft, self.sock.read(Field::UnixPeer)),
            _ => draft.add_inet_address(InetAddress::remote::<false>(self.sock)),
        }
    }
}

#[inline(always)]
pub fn is_datagram_type(socket_type: u16) -> bool {
    !matches!(socket_type, SOCK_STREAM | SOCK_SEQPACKET)
}
