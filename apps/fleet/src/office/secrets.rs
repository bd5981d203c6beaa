//! Passwords and tokens, and the only forms in which they are stored.

use std::sync::LazyLock;

use anyhow::Result;
use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc};
use sha2::{Digest, Sha256};

use crate::refusal::insist;

const SHORTEST_PASSWORD: usize = 10;
const LONGEST_PASSWORD: usize = 1000;

/// So many random bytes, in hex.
pub fn random_token<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}

/// A token cannot be guessed, so a fast hash will do.
pub(super) fn token_hash(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

/// Argon2id, with its parameters and salt.
pub struct PasswordHash(pub(super) String);

impl PasswordHash {
    pub fn new(password: &str) -> Result<Self> {
        insist!(
            (SHORTEST_PASSWORD..=LONGEST_PASSWORD).contains(&password.chars().count()),
            WeakPassword,
            "a password must have from {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters"
        );
        Ok(Self(
            Argon2::default()
                .hash_password(password.as_bytes())?
                .to_string(),
        ))
    }

    /// It takes as long without a hash, so that the time does not tell who has an account.
    pub(super) fn verify(stored: Option<&str>, password: &str) -> bool {
        static DECOY: LazyLock<String> = LazyLock::new(|| {
            PasswordHash::new("only its cost counts")
                .map(|it| it.0)
                .unwrap_or_default()
        });
        let matches = phc::PasswordHash::new(stored.unwrap_or_else(|| &DECOY)).is_ok_and(|hash| {
            Argon2::default()
                .verify_password(password.as_bytes(), &hash)
                .is_ok()
        });
        matches && stored.is_some()
    }
}
