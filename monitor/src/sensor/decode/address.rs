//! Reading a `sockaddr`.

use std::net::{IpAddr, SocketAddr};

pub enum Address<'a> {
    Inet(SocketAddr),
    UnixPath(&'a [u8]),
    UnixAbstract(&'a [u8]),
}

/// `socket_family` stands in where the address gives none, as UDP allows.
pub fn parse(sockaddr: &[u8], socket_family: u16) -> Option<Address<'_>> {
    let (family, rest) = sockaddr.split_first_chunk()?;
    let family = Some(u16::from_ne_bytes(*family)).filter(|&family| family != 0).unwrap_or(socket_family);
    let inet =
        |ip: IpAddr| Some(Address::Inet(SocketAddr::new(ip.to_canonical(), u16::from_be_bytes(*rest.first_chunk()?))));
    match (family.into(), rest) {
        (libc::AF_INET, _) => inet(IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?)),
        (libc::AF_INET6, _) => inet(IpAddr::from(*rest.get(6..)?.first_chunk::<16>()?)),
        (libc::AF_UNIX, [0, name @ ..]) => Some(Address::UnixAbstract(name)),
        (libc::AF_UNIX, _) => rest.split(|&byte| byte == 0).next().map(Address::UnixPath),
        _ => None,
    }
}
