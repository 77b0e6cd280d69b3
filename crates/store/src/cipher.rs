//! Encryption under the local key, for what passes through the database but must not be read or forged there.

use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    hkdf,
};

use crate::{Store, credentials::random};

pub(crate) struct Cipher(LessSafeKey);

impl Cipher {
    pub fn new(store: &Store, purpose: &str) -> Self {
        let derived = hkdf::Salt::new(hkdf::HKDF_SHA256, purpose.as_bytes()).extract(store.key.as_bytes());
        let key = derived.expand(&[], &CHACHA20_POLY1305).expect("one key is within HKDF's output");
        Self(LessSafeKey::new(UnboundKey::from(key)))
    }

    /// The result opens only under the same `name`.
    pub fn seal(&self, name: &str, mut bytes: Vec<u8>) -> Vec<u8> {
        let nonce = random::<NONCE_LEN>();
        let sealing = self.0.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(name), &mut bytes);
        sealing.expect("the cipher's limit is hundreds of gigabytes");
        bytes.extend(nonce);
        bytes
    }

    pub fn open(&self, name: &str, mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        let (rest, nonce) = sealed.split_last_chunk_mut::<NONCE_LEN>()?;
        let length = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(name), rest).ok()?.len();
        sealed.truncate(length);
        Some(sealed)
    }
}
