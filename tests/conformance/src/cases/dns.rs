//! Questions are effects, and the configured resolver's answers give connections their `host`.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs, UdpSocket};

use anyhow::{Context, Result};

use crate::case::Case;
use crate::expected::{Expected, connect, effect};
use crate::rig::resolver::{ANSWER_V6, CONFIGURED, CONFIGURED_V6, STRANGER};
use crate::scene::Scene;

pub const CASES: &[Case] = crate::cases![
    udp,
    udp_over_ipv6,
    tcp,
    tcp_in_pieces,
    two_questions_on_a_connection,
    too_long_for_a_datagram,
    cname_chain,
    mixed_case,
    no_such_name,
    two_names_on_an_address,
    two_addresses_of_a_name,
    asked_by_another_process,
    strangers_answer,
    own_answer_from_the_resolvers_address,
    libc_both_families,
    libc_search_domains,
    libc_hosts_file,
    encrypted_resolver,
];

/// A case with a server on every address.
pub struct Client<'a> {
    s: &'a Scene<'a>,
    _server: TcpListener,
    port: u16,
}

fn question(name: &str) -> Vec<u8> {
    let labels = name.split('.').flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()));
    let header = fastrand::u16(..).to_be_bytes().into_iter().chain([1, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
    header.chain(labels).chain([0, 0, 1, 0, 1]).collect()
}

fn framed(name: &str) -> Vec<u8> {
    let question = question(name);
    [&(question.len() as u16).to_be_bytes()[..], &question].concat()
}

fn read_frame(stream: &mut TcpStream) -> io::Result<()> {
    let mut length = [0; 2];
    stream.read_exact(&mut length)?;
    stream.read_exact(&mut vec![0; u16::from_be_bytes(length).into()])
}

fn port_53(server: &str) -> Result<SocketAddr> {
    Ok(SocketAddr::new(server.parse()?, 53))
}

pub fn asked(name: &str) -> Expected {
    effect("dns", name).by_name()
}

impl<'a> Client<'a> {
    pub fn start(s: &'a Scene, port: u16) -> Result<Self> {
        // libc looks for nscd before its first lookup.
        ("localhost", 0).to_socket_addrs()?;
        let server = TcpListener::bind(("::", port))?;
        s.start()?;
        Ok(Self { s, port: server.local_addr()?.port(), _server: server })
    }

    fn ask(&self, server: &str, name: &str) -> Result<()> {
        let server = port_53(server)?;
        let socket = UdpSocket::bind((if server.is_ipv4() { "0.0.0.0" } else { "::" }, 0))?;
        self.s.does(connect(server).by_name(), || socket.send_to(&question(name), server))?;
        socket.recv_from(&mut [0; 512])?;
        self.s.expect(asked(&name.to_lowercase()))
    }

    fn dial_resolver(&self) -> Result<TcpStream> {
        let server = port_53(CONFIGURED)?;
        self.s.does(connect(server), || TcpStream::connect(server))
    }

    /// Looks a name up as programs do, which should take this many sockets.
    pub fn look_up(&self, name: &str, server: &str, sockets: usize) -> Result<()> {
        (name, 0).to_socket_addrs().with_context(|| format!("cannot resolve {name}"))?;
        // libc sends each question as it is ready, and a slow guest may take a second between two.
        self.s.expect(connect(port_53(server)?).times(sockets, 2 * sockets))
    }

    pub fn reach(&self, ip: &str, adjust: impl FnOnce(Expected) -> Expected) -> Result<()> {
        let address = SocketAddr::new(ip.parse()?, self.port);
        self.s.does(adjust(connect(address)), || TcpStream::connect(address)).map(drop)
    }

    pub fn reach_as(&self, ip: &str, host: &str) -> Result<()> {
        self.reach(ip, |expected| expected.host(host))
    }
}

fn resolves(s: &Scene, server: &str, name: &str, ip: &str) -> Result<()> {
    let client = Client::start(s, 0)?;
    client.ask(server, name)?;
    client.reach_as(ip, &name.to_lowercase())
}

fn udp(s: &Scene) -> Result<()> {
    resolves(s, CONFIGURED, "udp.test", "127.0.1.1")
}

fn udp_over_ipv6(s: &Scene) -> Result<()> {
    resolves(s, CONFIGURED_V6, "six.test", "127.0.1.9")
}

fn cname_chain(s: &Scene) -> Result<()> {
    resolves(s, CONFIGURED, "start.test", "127.0.1.3")
}

fn mixed_case(s: &Scene) -> Result<()> {
    resolves(s, CONFIGURED, "MiXeD.tEsT", "127.0.1.8")
}

fn over_tcp(s: &Scene, names: &[(&str, &str)], piece: usize) -> Result<()> {
    let client = Client::start(s, 0)?;
    let mut stream = client.dial_resolver()?;
    stream.set_nodelay(true)?;
    let bytes: Vec<_> = names.iter().flat_map(|(name, _)| framed(name)).collect();
    bytes.chunks(piece).try_for_each(|piece| stream.write_all(piece))?;
    for (name, _) in names {
        read_frame(&mut stream)?;
        s.expect(asked(name))?;
    }
    names.iter().try_for_each(|(name, ip)| client.reach_as(ip, name))
}

fn tcp(s: &Scene) -> Result<()> {
    over_tcp(s, &[("tcp.test", "127.0.1.2")], usize::MAX)
}

fn tcp_in_pieces(s: &Scene) -> Result<()> {
    over_tcp(s, &[("pieces.test", "127.0.1.16")], 1)
}

fn two_questions_on_a_connection(s: &Scene) -> Result<()> {
    over_tcp(s, &[("first.test", "127.0.1.10"), ("next.test", "127.0.1.11")], usize::MAX)
}

fn too_long_for_a_datagram(s: &Scene) -> Result<()> {
    let client = Client::start(s, 0)?;
    client.ask(CONFIGURED, "crowd.test")?;
    let mut stream = client.dial_resolver()?;
    stream.write_all(&framed("crowd.test"))?;
    s.does(asked("crowd.test"), || read_frame(&mut stream))?;
    (1..=100).step_by(9).try_for_each(|host| client.reach_as(&format!("127.0.4.{host}"), "crowd.test"))
}

/// The longest name that there can be, as data would be carried out in.
fn no_such_name(s: &Scene) -> Result<()> {
    let label = "a".repeat(63);
    Client::start(s, 0)?.ask(CONFIGURED, &format!("{label}.{label}.{label}.{}.test", &label[..56]))
}

fn two_names_on_an_address(s: &Scene) -> Result<()> {
    let client = Client::start(s, 0)?;
    client.ask(CONFIGURED, "one.test")?;
    client.reach_as("127.0.1.5", "one.test")?;
    for [latest, other] in [["two.test", "one.test"], ["one.test", "two.test"]] {
        client.ask(CONFIGURED, latest)?;
        let both = Some(vec![latest.to_owned(), other.to_owned()]);
        client.reach("127.0.1.5", |expected| expected.host(latest).with(|facts| facts.hosts = both))?;
    }
    Ok(())
}

fn two_addresses_of_a_name(s: &Scene) -> Result<()> {
    let client = Client::start(s, 0)?;
    client.ask(CONFIGURED, "pair.test")?;
    client.reach_as("127.0.1.13", "pair.test")?;
    client.reach_as("127.0.1.14", "pair.test")
}

fn asked_by_another_process(s: &Scene) -> Result<()> {
    let client = Client::start(s, 0)?;
    s.in_child(|| client.ask(CONFIGURED, "elsewhere.test"))?;
    client.reach_as("127.0.1.12", "elsewhere.test")
}

fn strangers_answer(s: &Scene) -> Result<()> {
    let client = Client::start(s, 0)?;
    client.ask(STRANGER, "trusted.test")?;
    client.reach("127.0.2.1", |nameless| nameless)
}

/// In a network namespace of its own, a workload can be at any address.
fn own_answer_from_the_resolvers_address(s: &Scene) -> Result<()> {
    sys!(SYS_unshare, libc::CLONE_NEWNET)?;
    crate::sys::run("ip link set lo up", &[])?;
    let (address, question) = (port_53(CONFIGURED)?, question("forged.test"));
    let (impostor, socket) = (UdpSocket::bind(address)?, UdpSocket::bind("127.0.2.3:0")?);
    // The question as an answer, with one record that points back at its name.
    let mut answer = [&question[..], &[0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 2, 2]].concat();
    (answer[2], answer[3], answer[7]) = (0x81, 0x80, 1);
    let client = Client::start(s, 0)?;
    s.does(connect(address).by_name(), || socket.send_to(&question, address))?;
    s.expect(asked("forged.test"))?;
    s.does(connect(socket.local_addr()?).by_name(), || impostor.send_to(&answer, socket.local_addr()?))?;
    socket.recv(&mut [0; 512])?;
    client.reach("127.0.2.2", |nameless| nameless)
}

fn libc_both_families(s: &Scene) -> Result<()> {
    let client = Client::start(s, 0)?;
    client.look_up("dual.test", CONFIGURED, 1)?;
    s.expect(asked("dual.test").times(1, 2))?;
    client.reach_as("127.0.1.6", "dual.test")?;
    client.reach_as(ANSWER_V6, "dual.test")
}

fn libc_search_domains(s: &Scene) -> Result<()> {
    let client = Client::start(s, 0)?;
    client.look_up("intranet", CONFIGURED, 2)?;
    s.expect(asked("intranet.first.test").times(1, 2))?;
    s.expect(asked("intranet.second.test").times(1, 2))?;
    client.reach_as("127.0.1.4", "intranet.second.test")
}

fn libc_hosts_file(s: &Scene) -> Result<()> {
    let client = Client::start(s, 0)?;
    ("pinned.test", 0).to_socket_addrs()?;
    client.reach_as("127.0.3.1", "pinned.test")
}

/// The rig's resolver gives a well-known name a loopback address.
fn encrypted_resolver(s: &Scene) -> Result<()> {
    let client = Client::start(s, 443)?;
    client.ask(CONFIGURED, "dns.google")?;
    client.reach("127.0.1.17", |expected| expected.host("dns.google").marked("relayed"))
}
