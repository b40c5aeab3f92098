//! Sockets. Each function takes `(struct socket *, ...)`, and the kernel's own copy of any address.

use aya_ebpf::programs::FExitContext;
use eyewit_ebpf::{layout::Field, record::UNSEEN};

use super::{argument, result};
use crate::{
    address::Given,
    errno,
    kernel::{Memory, Object},
    socket::{self, Socket},
    watch::Watched,
};

const IPPROTO_SCTP: u16 = 132;

fexit! {
    /// `(struct socket *, struct sockaddr *, int length, ...)`, as are the next six.
    after_inet_stream_connect(context) => connected(&context);
    after_unix_stream_connect(context) => connected(&context);
    after_unix_dgram_connect(context) => connected(&context);
    /// A sandbox's refusal, and the protocol that none of the others sees.
    after_security_socket_connect(context) => {
        let (actor, socket) = (&Watched::current()?.actor, Socket::at(Object(context.arg(0)))?);
        let errno = match errno::of(result(&context))? {
            0 => (socket.protocol() == IPPROTO_SCTP).then_some(UNSEEN)?,
            refusal => refusal,
        };
        socket.report_connect(actor, given(&context), errno, false)
    };
    after_inet_bind(context) => bound(&context);
    after_inet6_bind(context) => bound(&context);
    after_unix_bind(context) => bound(&context);

    after_inet_listen(context) => listened(&context);
    after_unix_listen(context) => listened(&context);

    /// `(struct socket *, struct msghdr *, size_t)`, as are the next two.
    after_inet_sendmsg(context) => sent_message(&context);
    after_inet6_sendmsg(context) => sent_message(&context);
    after_unix_dgram_sendmsg(context) => sent_message(&context);
    /// How older kernels splice to a socket.
    after_inet_sendpage(context) => sent(&context, Given::NONE);
}

#[inline(always)]
fn given(context: &FExitContext) -> Given {
    Given::new(argument(context, 1).0, context.arg(2), Memory::Kernel)
}

#[inline(always)]
fn connected(context: &FExitContext) -> Option<()> {
    let task = Watched::current()?;
    (!core::mem::take(&mut task.dialled)).then_some(())?;
    Socket::at(Object(context.arg(0)))?.report_connect(
        &task.actor,
        given(context),
        errno::of_connect(result(context))?,
        false,
    )
}

#[inline(always)]
fn bound(context: &FExitContext) -> Option<()> {
    let actor = &Watched::current()?.actor;
    Socket::at(Object(context.arg(0)))?.report_bind(actor, given(context), errno::of(result(context))?)
}

#[inline(always)]
fn listened(context: &FExitContext) -> Option<()> {
    let actor = &Watched::current()?.actor;
    Socket::at(Object(context.arg(0)))?.report_listen(actor, Given::NONE, errno::of(result(context))?)
}

#[inline(always)]
fn sent_message(context: &FExitContext) -> Option<()> {
    let message = Object(context.arg(1));
    sent(context, Given::new(message.load(Field::MessageName), message.load(Field::MessageNameLength), Memory::Kernel))
}

#[inline(always)]
fn sent(context: &FExitContext, to: Given) -> Option<()> {
    let socket = Object(context.arg(0));
    if to.length == 0 && !socket::is_datagram_type(socket.load::<Object>(Field::SocketSock).load(Field::SockType)) {
        return None;
    }
    let task = Watched::current()?;
    // TCP Fast Open dials as it sends.
    task.dialled = false;
    Socket::at(socket)?.report_send(&task.actor, to, errno::of(result(context))?)
}
