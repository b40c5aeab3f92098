//! Packets to and from port 53, on the sockets of a workload's cgroup. The sensor parses them.

use aya_ebpf::{EbpfContext, macros::cgroup_skb, programs::SkBuffContext};
use bytemuck::Pod;
use eyewit_ebpf::{
    layout::Field,
    record::{Kind, PATH_BYTES, Packet, part},
};

use crate::{
    kernel::{self, AGAIN, DONE, Object, opaque},
    pid::Pid,
    record::Draft,
    watch::Actor,
};

/// The id of the cgroup that these programs are attached to.
#[unsafe(no_mangle)]
static DNS_WORKLOAD: u64 = 0;

const LET_PASS: i32 = 1;
const DNS_PORT: [u8; 2] = 53u16.to_be_bytes();
const TCP: u8 = 6;
const UDP: u8 = 17;
const IPV6_HEADER_BYTES: u32 = 40;
const UDP_HEADER_BYTES: u32 = 8;

#[cgroup_skb(egress)]
fn dns_egress(context: SkBuffContext) -> i32 {
    inspect(&context, Kind::Query);
    LET_PASS
}

#[cgroup_skb(ingress)]
fn dns_ingress(context: SkBuffContext) -> i32 {
    inspect(&context, Kind::Reply);
    LET_PASS
}

/// A value in the packet's headers, which start with IP's.
#[inline(always)]
fn field<T: Pod>(context: &SkBuffContext, offset: u32) -> Option<T> {
    context.load(offset as usize).ok()
}

#[inline(always)]
fn inspect(context: &SkBuffContext, kind: Kind) -> Option<()> {
    let is_query = kind == Kind::Query;
    // The least that holds a port: an IPv4 header, and two of them.
    let start: [u8; 24] = field(context, 0)?;
    let is_ipv4 = start[0] >> 4 == 4;
    let (protocol, transport) =
        if is_ipv4 { (start[9], u32::from(start[0] & 0xf) * 4) } else { (start[6], IPV6_HEADER_BYTES) };
    let ports: [u8; 4] =
        if transport == 20 { [start[20], start[21], start[22], start[23]] } else { field(context, transport)? };
    let port = if is_query { [ports[2], ports[3]] } else { [ports[0], ports[1]] };
    if port != DNS_PORT || !matches!(protocol, TCP | UDP) {
        return None;
    }

    let mut packet = Packet { server: [0; 16], network: 0, sequence: 0, is_stream: (protocol == TCP).into() };
    if is_ipv4 {
        packet.server[10..12].copy_from_slice(&[0xff; 2]);
        packet.server[12..].copy_from_slice(if is_query { &start[16..20] } else { &start[12..16] });
    } else {
        packet.server = field(context, if is_query { 24 } else { 8 })?;
    }
    let mut offset = transport + UDP_HEADER_BYTES;
    if protocol == TCP {
        const SYN: u8 = 0x2;
        let [length, flags]: [u8; 2] = field(context, transport + 12)?;
        offset = transport + u32::from(length >> 4) * 4;
        packet.sequence = u32::from_be(field(context, transport + 4)?).wrapping_add((flags & SYN != 0).into());
    }
    // SAFETY: the context is a `__sk_buff`, whose socket may be read.
    let sock = Object(unsafe { (*context.skb.skb).__bindgen_anon_2.sk } as u64).untyped();
    packet.network = sock.read::<Object>(Field::SockNet).read(Field::NetNumber);

    let mut actor = Actor::nobody_in(opaque(&DNS_WORKLOAD));
    // Only a datagram is sure to be sent while its sender runs.
    if is_query && protocol == UDP {
        actor.pid = Pid::of_process(Object::current_task()).number();
    }
    let mut draft = Draft::take(&actor, 0)?;
    let mut rest =
        Rest { context: context.as_ptr(), draft: &mut draft, kind, sock, packet, offset, end: context.len() };
    kernel::repeat(if protocol == TCP { 256 } else { 1 }, send_part, &mut rest);
    Some(())
}

/// What is left to send of a packet, which can be longer than a record.
struct Rest<'a> {
    context: *mut core::ffi::c_void,
    draft: &'a mut Draft,
    kind: Kind,
    sock: Object,
    packet: Packet,
    offset: u32,
    end: u32,
}

extern "C" fn send_part(index: u64, rest: &mut Rest) -> u64 {
    let skipped = index as u32 * PATH_BYTES as u32;
    let (draft, offset) = (&mut *rest.draft, rest.offset.wrapping_add(skipped));
    if offset >= rest.end {
        return DONE;
    }
    draft.begin(rest.kind, 0);
    draft.header.detail = rest.sock.0;
    draft.push(Packet { sequence: rest.packet.sequence.wrapping_add(skipped), ..rest.packet });
    draft.end_part(part::TARGET_NAME);
    draft.copy_packet(rest.context, offset, (rest.end - offset) as usize);
    draft.end_part(part::SOURCE_NAME);
    if draft.submit() { AGAIN } else { DONE }
}
