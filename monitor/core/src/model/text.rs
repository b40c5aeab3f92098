//! The only forms in which a workload's words are kept.

use std::{borrow::Cow, fmt, ops::Deref};

use serde::{Deserialize, Deserializer, Serialize};

/// Text that has been through [`crate::redact`]. No other crate can make one from a string.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Text<'a>(pub(crate) Cow<'a, str>);

impl Text<'_> {
    pub fn to_static(&self) -> Text<'static> {
        Text(Cow::Owned(self.0.as_ref().to_owned()))
    }

    /// The last component of a path.
    pub fn file_name(&self) -> &str {
        self.rsplit('/').next().unwrap_or(self)
    }

    /// For text that the core composes from its own words and other `Text`.
    pub(crate) fn composed(text: impl Into<String>) -> Text<'static> {
        Text(Cow::Owned(text.into()))
    }
}

impl<'de> Deserialize<'de> for Text<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Text(Cow::Owned(text)))
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self)
    }
}

/// A keyed hash that stands for a value: equal values match, and none can be guessed without the tenant's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pseudonym(pub(crate) [u8; 8]);

impl fmt::Display for Pseudonym {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "hmac:v1:{}", hex::encode(self.0))
    }
}
