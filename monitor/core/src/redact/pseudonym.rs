//! Pseudonyms: HMAC-SHA256 under a key of the tenant's own, cut to 64 bits.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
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

/// Arguments repeat, as a build's flags do, and a hash costs far more than a lookup.
const RECENT_ARGUMENTS: usize = 1024;
const LONGEST_RECENT_BYTES: usize = 256;

pub(super) struct Pseudonyms {
    mac: Hmac<Sha256>,
    recent: Mutex<HashMap<Box<[u8]>, Pseudonym>>,
}

impl Pseudonyms {
    pub fn new(key: &[u8; KEY_BYTES], tenant: &str) -> Self {
        let keyed = |key: &[u8]| Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
        let mac = keyed(&keyed(key).chain_update("eyewit pseudonyms v1 ").chain_update(tenant).finalize().into_bytes());
        Self { mac, recent: Mutex::default() }
    }

    pub fn of_argument(&self, value: &[u8]) -> Pseudonym {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        recent.get(value).copied().unwrap_or_else(|| {
            let pseudonym = self.of(Domain::Argument, [value]);
            if recent.len() >= RECENT_ARGUMENTS {
                recent.clear();
            }
            recent.extend((value.len() <= LONGEST_RECENT_BYTES).then(|| (value.into(), pseudonym)));
            pseudonym
        })
    }

    pub fn of<'a>(&self, domain: Domain, parts: impl IntoIterator<Item = &'a [u8]>) -> Pseudonym {
        let mut mac = self.mac.clone().chain_update([domain as u8]);
        for part in parts {
            mac.update(&(part.len() as u32).to_le_bytes());
            mac.update(part);
        }
        let digest = mac.finalize().into_bytes();
        Pseudonym(std::array::from_fn(|index| digest[index]))
    }
}
