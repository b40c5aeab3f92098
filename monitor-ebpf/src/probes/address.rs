//! Socket addresses, from a socket or as a caller gave them.

use bytemuck::{Pod, Zeroable};
use eyewit_ebpf::{
    layout::Field,
    record::{mark, part},
};

use crate::{
    kernel::{Memory, Object},
    name::{self, AT_FDCWD},
    record::Draft,
    walk::Path,
};

pub const AF_UNIX: u16 = 1;
pub const AF_INET: u16 = 2;
pub const AF_INET6: u16 = 10;
const SOCKADDR_UN_BYTES: u64 = 110;

/// A `sockaddr_in`, or a `sockaddr_in6` without its scope.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct InetAddress {
    family: u16,
    port_be: u16,
    ipv4: u32,
    ipv6: [u32; 4],
}

/// A `sockaddr` that a caller gave.
#[derive(Clone, Copy)]
pub struct Given {
    pub address: u64,
    /// 0 if none was given.
    pub length: u64,
    pub memory: Memory,
}

impl Given {
    pub const NONE: Self = Self { address: 0, length: 0, memory: Memory::Kernel };

    #[inline(always)]
    pub fn new(address: u64, length: u32, memory: Memory) -> Self {
        Self { address, length: if address == 0 { 0 } else { length.into() }, memory }
    }

    /// What follows its family: a port, or the start of a path.
    #[inline(always)]
    pub fn start<T: Pod>(self) -> T {
        self.memory.read(self.address + size_of_val(&AF_UNIX) as u64)
    }
}

impl InetAddress {
    #[inline(always)]
    pub fn remote<const TYPED: bool>(sock: Object) -> Self {
        Self::of::<TYPED>(sock, sock.get::<TYPED, _>(Field::SockRemotePort), Field::SockRemote4, Field::SockRemote6)
    }

    #[inline(always)]
    pub fn local<const TYPED: bool>(sock: Object) -> Self {
        let port_be = sock.get::<TYPED, u16>(Field::SockLocalPort).to_be();
        Self::of::<TYPED>(sock, port_be, Field::SockLocal4, Field::SockLocal6)
    }

    #[inline(always)]
    fn of<const TYPED: bool>(sock: Object, port_be: u16, ipv4: Field, ipv6: Field) -> Self {
        let family = sock.get::<TYPED, _>(Field::SockFamily);
        let ipv6 = if family == AF_INET6 { sock.read(ipv6) } else { [0; 4] };
        Self { family, port_be, ipv4: sock.get::<TYPED, _>(ipv4), ipv6 }
    }
}

impl Draft {
    #[inline(always)]
    pub fn add_inet_address(&mut self, address: InetAddress) {
        self.push(address);
        self.end_part(part::TARGET_NAME);
    }
}

global! {
    /// What a Unix socket is bound to.
    pub fn add_unix(draft: &mut Draft, sock: Object) {
        let path = <Path>::at(sock.member(Field::UnixPath));
        if path.dentry.is_null() {
            let address: Object = sock.read(Field::UnixAddress);
            let length: u32 = address.read(Field::AddressLength);
            draft.copy(Memory::Kernel, address.member(Field::AddressName).0, length as usize);
            draft.end_part(part::TARGET_NAME);
        } else {
            draft.walk(path);
            draft.end_part(part::TARGET_WALK);
        }
    }
}

#[inline(always)]
pub fn add_given(draft: &mut Draft, family: u16, given: Given) {
    draft.header.detail = family.into();
    let first_byte: u8 = given.start();
    if family == AF_UNIX && first_byte != 0 {
        draft.mark(mark::UNVERIFIED);
        draft.walk(name::start_of(first_byte, AT_FDCWD));
        draft.end_part(part::TARGET_WALK);
    }
    draft.mark(if given.memory == Memory::User { mark::UNVERIFIED } else { 0 });
    draft.copy(given.memory, given.address, given.length.min(SOCKADDR_UN_BYTES) as usize);
    draft.end_part(part::TARGET_NAME);
}
