//! Checksums of tarballs, written as npm writes them: `sha512-` and Base64.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha384, Sha512};

/// Strongest first, each with the length of its hash.
const ALGORITHMS: [(&str, usize); 4] =
    [("sha512", 64), ("sha384", 48), ("sha256", 32), ("sha1", 20)];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Checksum(String);

impl Checksum {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self::with("sha512", bytes)
    }

    /// Old packages have only this.
    pub(crate) fn from_sha1_hex(hex: &str) -> Option<Self> {
        let byte = |at: usize| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
        let hash: Option<Vec<u8>> = (0..hex.len()).step_by(2).map(byte).collect();
        format!("sha1-{}", BASE64_STANDARD.encode(hash?))
            .try_into()
            .ok()
    }

    /// The checksum of `bytes` that can be compared with this one.
    pub(crate) fn alike_of(&self, bytes: &[u8]) -> Self {
        Self::with(self.algorithm(), bytes)
    }

    /// Whether it is of the kind that [`of`](Self::of) gives.
    pub(crate) fn is_strongest(&self) -> bool {
        self.algorithm() == "sha512"
    }

    fn algorithm(&self) -> &str {
        self.0.split('-').next().unwrap_or_default()
    }

    fn with(algorithm: &str, bytes: &[u8]) -> Self {
        let hash = match algorithm {
            "sha1" => BASE64_STANDARD.encode(Sha1::digest(bytes)),
            "sha256" => BASE64_STANDARD.encode(Sha256::digest(bytes)),
            "sha384" => BASE64_STANDARD.encode(Sha384::digest(bytes)),
            _ => BASE64_STANDARD.encode(Sha512::digest(bytes)),
        };
        Self(format!("{algorithm}-{hash}"))
    }
}

/// Of several checksums, the strongest is kept.
impl TryFrom<String> for Checksum {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let listed = |(algorithm, length): (&str, usize)| {
            text.split_whitespace().find(|word| {
                let hash = word.split_once('-').filter(|it| it.0 == algorithm);
                hash.and_then(|it| BASE64_STANDARD.decode(it.1).ok())
                    .is_some_and(|hash| hash.len() == length)
            })
        };
        let strongest = ALGORITHMS.into_iter().find_map(listed);
        (strongest.map(|it| Self(it.to_owned()))).ok_or("a checksum is malformed")
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
