//! The listening socket and its connections, each of which speaks HTTP/1.1 or HTTP/2 without TLS.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::export::{Client, Exports};

pub(super) const MAX_CONNECTIONS: usize = 128;
const MAX_STREAMS_PER_CONNECTION: u32 = 8;
const MAX_HEADER_BYTES: u32 = 16 * 1024;
/// What a connection may hold of bodies that no request has yet been charged for.
const CONNECTION_BUFFER_BYTES: u32 = 64 * 1024;
const DRAIN_DEADLINE: Duration = Duration::from_secs(1);
/// `accept` fails at once, again and again, while the process is out of descriptors.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

struct Connection {
    task: JoinHandle<()>,
    /// How many connections had been accepted when this one last began a request.
    last_used: Arc<AtomicU64>,
}

/// Serves until `stopped`, and then until the requests in flight are answered.
pub(super) async fn serve(listener: TcpListener, exports: &Arc<Exports>, mut stopped: oneshot::Receiver<()>) {
    let (http, shutdown) = (http(), GracefulShutdown::new());
    let accepted = Arc::new(AtomicU64::new(0));
    let mut connections = Vec::new();
    loop {
        let (stream, peer) = tokio::select! {
            _ = &mut stopped => break,
            result = listener.accept() => match result {
                Ok(connection) => connection,
                Err(_) => {
                    sleep(ACCEPT_BACKOFF).await;
                    continue;
                }
            },
        };
        make_room(&mut connections).await;
        _ = stream.set_nodelay(true);
        let client = Client { connection: accepted.fetch_add(1, Relaxed), peer };
        let last_used = Arc::new(AtomicU64::new(client.connection));
        let service = service_fn({
            let (exports, accepted, last_used) = (exports.clone(), accepted.clone(), last_used.clone());
            move |request| {
                last_used.store(accepted.load(Relaxed), Relaxed);
                let exports = exports.clone();
                async move { Ok::<_, Infallible>(exports.answer(client, request).await) }
            }
        });
        let connection = shutdown.watch(http.serve_connection(TokioIo::new(stream), service).into_owned());
        connections.push(Connection { task: tokio::spawn(async { _ = connection.await }), last_used });
    }
    drop(listener);
    _ = timeout(DRAIN_DEADLINE, shutdown.shutdown()).await;
}

/// Closes the connection that has gone unused longest, if need be. To refuse new ones instead would let anyone who
/// holds idle connections keep the workload out.
async fn make_room(connections: &mut Vec<Connection>) {
    connections.retain(|connection| !connection.task.is_finished());
    if connections.len() >= MAX_CONNECTIONS {
        connections.sort_by_key(|connection| connection.last_used.load(Relaxed));
        let stalest = connections.remove(0).task;
        stalest.abort();
        _ = stalest.await;
    }
}

fn http() -> auto::Builder<TokioExecutor> {
    let mut http = auto::Builder::new(TokioExecutor::new());
    // A request counts even if its sender exits without waiting for the answer.
    http.http1().half_close(true).max_buf_size(CONNECTION_BUFFER_BYTES as usize);
    http.http2()
        .max_concurrent_streams(MAX_STREAMS_PER_CONNECTION)
        .max_header_list_size(MAX_HEADER_BYTES)
        .initial_connection_window_size(CONNECTION_BUFFER_BYTES)
        .initial_stream_window_size(CONNECTION_BUFFER_BYTES);
    http
}
