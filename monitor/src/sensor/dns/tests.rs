use hickory_proto::{
    op::{MessageType, OpCode},
    rr::{Record, RecordType, rdata},
};
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

const SOCKET: u64 = 7;
const NETWORK: u32 = 9;

fn dns() -> Dns {
    Dns::new(&Resolver::parse("nameserver 10.0.0.53", "", "10.0.0.1 listed", String::new()), NETWORK)
}

fn datagram(server: &str) -> Packet {
    let server = server.parse::<std::net::Ipv4Addr>().unwrap().to_ipv6_mapped().octets();
    Packet { server, network: NETWORK, sequence: 0, is_stream: 0 }
}

/// Each answer is an owner, and an address or an alias.
fn message(id: u16, asked: &str, answers: &[(&str, &str)]) -> Vec<u8> {
    let name = |text: &str| Name::from_ascii(format!("{text}.")).unwrap();
    let mut message =
        Message::new(id, if answers.is_empty() { MessageType::Query } else { MessageType::Response }, OpCode::Query);
    message.add_query(Query::query(name(asked), RecordType::A));
    for (owner, value) in answers {
        let data = value
            .parse()
            .map_or_else(|_| RData::CNAME(rdata::CNAME(name(value))), |address| RData::A(rdata::A(address)));
        message.add_answer(Record::from_rdata(name(owner), 60, data));
    }
    message.to_vec().unwrap()
}

fn names_after(packet: Packet, reply: &[u8]) -> Vec<String> {
    let mut dns = dns();
    assert_eq!(dns.hear_query(SOCKET, &packet, &message(1, "a.test", &[])).1, [Some("a.test".to_owned())]);
    dns.hear_reply(SOCKET, &packet, reply);
    dns.names.of([10, 0, 0, 1].into()).to_vec()
}

#[test]
fn an_address_gets_the_name_that_was_asked_through_any_chain() {
    let reply = message(1, "a.test", &[("C.test", "10.0.0.1"), ("b.test", "c.test"), ("a.test", "b.test")]);
    assert_eq!(names_after(datagram("10.0.0.53"), &reply), ["a.test", "listed"]);
}

#[test]
fn only_the_resolvers_answer_to_the_question_counts() {
    let (resolver, answer) = (datagram("10.0.0.53"), [("a.test", "10.0.0.1")]);
    for (packet, reply) in [
        (datagram("10.0.0.54"), message(1, "a.test", &answer)),
        (Packet { network: NETWORK + 1, ..resolver }, message(1, "a.test", &answer)),
        (resolver, message(2, "a.test", &answer)),
        (resolver, message(1, "b.test", &[("b.test", "10.0.0.1")])),
        (resolver, message(1, "a.test", &[("a.test", "a.test"), ("b.test", "10.0.0.1")])),
    ] {
        assert_eq!(names_after(packet, &reply), ["listed"]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_stream_gives_each_question_once_however_it_is_cut_and_repeated(start: u32, step in 1..40usize, overlap in 0..9usize) {
        let framed = |name| { let body = message(1, name, &[]); [&(body.len() as u16).to_be_bytes(), &body[..]].concat() };
        let (bytes, mut dns, mut heard) = ([framed("a.test"), framed("b.test")].concat(), dns(), Vec::new());
        for end in (step..bytes.len() + step).step_by(step) {
            let from = (end - step).saturating_sub(overlap);
            let packet = Packet { sequence: start.wrapping_add(from as u32), is_stream: 1, ..datagram("10.0.0.53") };
            heard.extend(dns.hear_query(SOCKET, &packet, &bytes[from..end.min(bytes.len())]).1);
        }
        prop_assert_eq!(heard, [Some("a.test".to_owned()), Some("b.test".to_owned())]);
    }

    #[test]
    fn a_damaged_datagram_is_still_an_effect(index in 0..24usize, byte: u8, length in 0..25usize) {
        let (mut bytes, mut dns) = (message(1, "a.test", &[]), dns());
        bytes[index] = byte;
        prop_assert!(!dns.hear_query(SOCKET, &datagram("10.0.0.53"), &bytes[..length]).1.is_empty());
        dns.hear_reply(SOCKET, &datagram("10.0.0.53"), &bytes[..length]);
    }
}
