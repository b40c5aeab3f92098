//! Pseudonyms: HMAC-SHA256 under a key of the tenant's own, cut to 64 bits.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::model::Pseudonym;

pub const KEY_BYTES: usize = 32;

/// What a value was, so that equal bytes in different roles do not match.
#[derive(Clone, Copy)]
pub(super) enum Domain {
    Secret,
    Argument,
    Words,
    Script,
    Call,
}

pub(super) struct Pseudonyms(Hmac<Sha256>);

impl Pseudonyms {
    pub fn new(key: &[u8; KEY_BYTES], tenant: &str) -> Self {
        let keyed = |key: &[u8]| Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
        Self(keyed(&keyed(key).chain_update("eyewit pseudonyms v1 ").chain_update(tenant).finalize().into_bytes()))
    }

    pub fn of<'a>(&self, domain: Domain, parts: impl IntoIterator<Item = &'a [u8]>) -> Pseudonym {
        let mut mac = self.0.clone().chain_update([domain as u8]);
        for part in parts {
            mac.update(&(part.len() as u32).to_le_bytes());
            mac.update(part);
        }
        let digest = mac.finalize().into_bytes();
        Pseudonym(std::array::from_fn(|index| digest[index]))
    }
}
