//! The workload's DNS: each question is an effect, and the configured resolver's answers give addresses their names.

mod names;
mod recent;
mod resolver;
mod stream;
#[cfg(test)]
mod tests;

use std::net::{IpAddr, Ipv6Addr};

use eyewit_core::model::ProcessId;
use eyewit_ebpf::record::Packet;
use hickory_proto::{
    op::{Header, Message, Query},
    rr::{Name, RData},
    serialize::binary::{BinDecodable, BinDecoder},
};

pub use self::resolver::Resolver;
use self::{names::Names, recent::Recent, stream::Stream};

pub const PORT: u16 = 53;

/// No client asks more in one message, or writes a longer one.
const MOST_QUESTIONS: u16 = 4;
const LONGEST_QUERY_BYTES: usize = 1024;
const LONGEST_CHAIN: usize = 16;

/// A name, or `None` for bytes that went to port 53 and could not be read as a question.
pub type Question = Option<String>;

pub struct Dns {
    pub names: Names,
    servers: Vec<IpAddr>,
    /// The inode number of eyewit's network namespace. In one of its own, a workload can be any address.
    network: u32,
    /// The unanswered questions to the resolver, by socket and id. A client may give A and AAAA one id.
    asked: Recent<(u64, u16), Vec<Query>>,
    connections: Recent<u64, Connection>,
}

#[derive(Default)]
struct Connection {
    dialler: Option<ProcessId>,
    queries: Stream,
    replies: Stream,
}

impl Dns {
    pub fn new(resolver: &Resolver, network: u32) -> Self {
        let (names, servers, (asked, connections)) =
            (Names::new(&resolver.hosts), resolver.servers.clone(), Default::default());
        Self { names, servers, network, asked, connections }
    }

    pub fn open_stream(&mut self, socket: u64, dialler: ProcessId) {
        *self.connections.touch(socket) = Connection { dialler: Some(dialler), ..Connection::default() };
    }

    /// Returns who opened the connection, if it is one, and the questions that these bytes complete.
    pub fn hear_query(&mut self, socket: u64, packet: &Packet, bytes: &[u8]) -> (Option<ProcessId>, Vec<Question>) {
        if packet.is_stream == 0 {
            return (None, self.ask(socket, packet, bytes));
        }
        let Connection { dialler, queries, .. } = self.connections.touch(socket);
        let (dialler, messages) = (*dialler, queries.add(packet.sequence, bytes));
        match messages.filter(|_| queries.waiting_bytes() <= LONGEST_QUERY_BYTES) {
            Some(messages) => {
                (dialler, messages.iter().flat_map(|message| self.ask(socket, packet, message)).collect())
            }
            None => {
                *queries = Stream::default();
                (dialler, vec![None])
            }
        }
    }

    pub fn hear_reply(&mut self, socket: u64, packet: &Packet, bytes: &[u8]) {
        if !self.is_resolver(packet) {
            return;
        }
        let messages = match packet.is_stream {
            0 => Some(vec![bytes.to_vec()]),
            _ => self.connections.touch(socket).replies.add(packet.sequence, bytes),
        };
        for reply in messages.iter().flatten().filter_map(|message| Message::from_vec(message).ok()) {
            self.learn(socket, &reply);
        }
    }

    fn is_resolver(&self, packet: &Packet) -> bool {
        packet.network == self.network && self.servers.contains(&Ipv6Addr::from(packet.server).to_canonical())
    }

    /// Reads only as far as the questions, so that nonsense after them hides none.
    fn ask(&mut self, socket: u64, packet: &Packet, message: &[u8]) -> Vec<Question> {
        let mut decoder = BinDecoder::new(message);
        let header =
            Header::read(&mut decoder).ok().filter(|header| (1..=MOST_QUESTIONS).contains(&header.counts.queries));
        let Some(header) = header else { return vec![None] };
        let queries: Vec<_> = (0..header.counts.queries).map(|_| Query::read(&mut decoder).ok()).collect();
        if self.is_resolver(packet) {
            let asked = self.asked.touch((socket, header.metadata.id));
            asked.splice(..0, queries.iter().flatten().cloned());
            asked.truncate(MOST_QUESTIONS.into());
        }
        queries.iter().map(|query| query.as_ref().map(|query| spell(&query.name))).collect()
    }

    fn learn(&mut self, socket: u64, reply: &Message) -> Option<()> {
        let query = self.asked.get(&(socket, reply.metadata.id))?.iter().find(|query| reply.queries.contains(query))?;
        let records_of =
            |name| reply.answers.iter().filter(move |record| record.name == name).map(|record| &record.data);
        let alias_of = |name: &Name| {
            records_of(name.clone())
                .find_map(|data| if let RData::CNAME(alias) = data { Some(alias.0.clone()) } else { None })
        };
        let chain = std::iter::successors(Some(query.name.clone()), alias_of).take(LONGEST_CHAIN);
        let name = spell(&query.name);
        chain
            .flat_map(records_of)
            .filter_map(RData::ip_addr)
            .for_each(|address| self.names.learn(address.to_canonical(), &name));
        Some(())
    }
}

/// In the case that it was asked in, which the scrubber needs to know a secret by.
fn spell(name: &Name) -> String {
    let text = name.to_ascii();
    text.strip_suffix('.').filter(|text| !text.is_empty()).unwrap_or(&text).to_owned()
}
