//! TCP connections, from the kernel's own state machine. The address cannot be faked, and the outcome is known even when
//! `connect` returns before the handshake ends.

use aya_ebpf::{macros::map, maps::LruHashMap};
use eyewit_ebpf::{
    layout::Field,
    record::{Kind, UNSEEN},
};

use crate::{
    address::InetAddress,
    kernel::Object,
    record,
    watch::{Actor, Watched},
};

pub const IPPROTO_TCP: u16 = 6;
const TCP_ESTABLISHED: i32 = 1;
const TCP_SYN_SENT: i32 = 2;
const TCP_SYN_RECV: i32 = 3;

/// Who began each handshake that is under way.
#[map]
static HANDSHAKES: LruHashMap<u64, Actor> = LruHashMap::with_max_entries(4096, 0);

#[inline(always)]
pub fn state_changed(sock: Object, old: i32, new: i32) -> Option<()> {
    if new == TCP_SYN_SENT && sock.load::<u16>(Field::SockProtocol) == IPPROTO_TCP {
        let Watched { actor, dialled, .. } = Watched::current()?;
        *dialled = true;
        if record::submit_named(actor, record::header(actor, Kind::Dial, sock.0), InetAddress::remote::<true>(sock)) {
            HANDSHAKES.insert(sock.0, *actor, 0).ok()?;
        }
    } else if old == TCP_SYN_SENT {
        // SAFETY: the entry's memory stays valid even if another CPU evicts it.
        let actor = unsafe { *HANDSHAKES.get_ptr(sock.0)? };
        let mut header = record::header(&actor, Kind::Answer, sock.0);
        header.errno = match (new, sock.load::<u32>(Field::SockError)) {
            (TCP_ESTABLISHED | TCP_SYN_RECV, _) => 0,
            // The socket was closed before its handshake ended.
            (_, 0) => UNSEEN,
            (_, error) => error as u8,
        };
        record::submit_named(&actor, header, InetAddress::local::<true>(sock));
        HANDSHAKES.remove(sock.0).ok()?;
    }
    Some(())
}
