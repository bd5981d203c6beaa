//! The symmetric signatures of the Standard Webhooks specification.

use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::Error;

const PREFIX: &str = "whsec_";

/// One webhook's secret. It is parsed from what [`Self::reveal`] gives.
#[derive(Clone)]
pub struct SigningKey(Vec<u8>);

impl SigningKey {
    pub fn generate() -> Result<Self, Error> {
        let mut bytes = vec![0; 32];
        getrandom::fill(&mut bytes)
            .map_err(|error| Error::passing(format_args!("cannot make a secret: {error}")))?;
        Ok(Self(bytes))
    }

    pub fn reveal(&self) -> String {
        format!("{PREFIX}{}", STANDARD.encode(&self.0))
    }

    /// The value of the header `webhook-signature`.
    pub(crate) fn sign(&self, id: &str, unix_s: u64, body: &[u8]) -> String {
        let mut mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes any key");
        mac.update(format!("{id}.{unix_s}.").as_bytes());
        mac.update(body);
        format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
    }
}

impl FromStr for SigningKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bytes = (text.strip_prefix(PREFIX)).and_then(|rest| STANDARD.decode(rest).ok());
        (bytes.filter(|bytes| (24..=64).contains(&bytes.len())))
            .map(Self)
            .ok_or_else(|| Error::permanent("the webhook's secret is damaged"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The signature is that of Python's package `standardwebhooks`.
    #[test]
    fn a_signature_is_that_of_the_reference_library() {
        let secret = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
        let key: SigningKey = secret.parse().unwrap();
        assert_eq!(key.reveal(), secret);
        assert_eq!(
            key.sign("msg_1", 1_800_000_000, r#"{"vehicle":"品川"}"#.as_bytes()),
            "v1,i3k8p3tYZGarzQdsMuxuBRGG8oOd9m+izEefS2cIXAs="
        );
    }

    #[test]
    fn secrets_differ_and_a_damaged_one_is_refused() {
        let [one, other] = [(); 2].map(|()| SigningKey::generate().unwrap().reveal());
        assert_ne!(one, other);
        assert!(one.parse::<SigningKey>().is_ok());
        for bad in [&one[1..], &one[..14], "whsec_?"] {
            assert!(bad.parse::<SigningKey>().is_err());
        }
    }
}
