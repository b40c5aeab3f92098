//! Takes a workload's OTLP over HTTP and gRPC on one port, gives its spans to the wiring, and relays it onward.
//!
//! Nothing outside this module knows OTLP or its dialects. No error or log line here holds anything that was sent.

mod body;
mod dialect;
mod export;
mod otlp;
mod protocol;
mod refusal;
mod relay;
mod server;
#[cfg(test)]
mod tests;
mod upstreams;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::Context;
use eyewit_core::raw::RawSpan;
use tokio::sync::oneshot;

use self::export::Exports;
use self::relay::Relay;
pub use self::upstreams::{Upstreams, redirections};

/// One valid request.
pub struct Delivery {
    /// Unique to each accepted connection.
    pub connection: u64,
    pub peer: SocketAddr,
    /// With the log records that describe a call. Empty for metrics.
    pub spans: Vec<RawSpan>,
    /// Whether the kernel saw a process of the workload open this connection. The client waits for this answer, and
    /// is told to try again if none comes.
    pub from_workload: oneshot::Sender<bool>,
}

/// There is no room for a delivery now, so the client should try again.
pub struct Busy;

/// What went wrong while the receiver ran.
#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    /// Requests that were answered with an error of any kind, even one that the client then got past by retrying.
    pub refused_requests: u64,
    /// Accepted requests that their upstream did not take.
    pub relay_failures: u64,
    /// Log records in no dialect that eyewit knows.
    pub unknown_records: u64,
}

/// A running receiver, on a thread of its own.
pub struct Receiver {
    stop: oneshot::Sender<()>,
    thread: JoinHandle<Tally>,
}

impl Receiver {
    /// `deliver` is called on the receiver's thread, and must not block.
    pub fn start(
        listener: TcpListener,
        upstreams: Upstreams,
        deliver: impl Fn(Delivery) -> Result<(), Busy> + Send + Sync + 'static,
    ) -> anyhow::Result<Receiver> {
        Self::spawn(listener, upstreams, Box::new(deliver)).context("cannot start the OTLP receiver")
    }

    /// Stops accepting, and gives the requests in flight and then the relay's queue a short time to finish.
    pub fn stop(self) -> Tally {
        drop(self.stop);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn spawn(listener: TcpListener, upstreams: Upstreams, deliver: export::Deliver) -> std::io::Result<Receiver> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (listener, relay) = {
            let _context = runtime.enter();
            listener.set_nonblocking(true)?;
            let relay = Relay::start(upstreams.without(listener.local_addr()?), relay::system_roots);
            (tokio::net::TcpListener::from_std(listener)?, relay)
        };
        let exports = Arc::new(Exports::new(deliver, relay));
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("receiver".into()).spawn(move || {
            let tally = runtime.block_on(async {
                server::serve(listener, &exports, stopped).await;
                exports.finish().await
            });
            // A lookup of the upstream's name may still be running, and cannot be cancelled.
            runtime.shutdown_background();
            tally
        })?;
        Ok(Receiver { stop, thread })
    }
}
