//! Encrypts what may hold a secret.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use karez_core::{Code, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cannot;
use crate::problem::{Problem, Reply};

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has random numbers");
    bytes
}

pub struct Seal(XChaCha20Poly1305);

impl Seal {
    /// Only a new store gets a new key.
    pub fn open(file: &Path, may_create: bool) -> Result<Self> {
        if may_create && !file.exists() {
            let created = OpenOptions::new().write(true).create_new(true).mode(0o600).open(file);
            let written = created.and_then(|mut key| {
                key.write_all(hex::encode(random::<32>()).as_bytes()).and_then(|()| key.sync_all())
            });
            written.map_err(cannot(format!("create the key {}", file.display())))?;
        }
        let text = fs::read_to_string(file).map_err(cannot(format!("read the key {}", file.display())))?;
        let cipher = hex::decode(text.trim()).ok().and_then(|key| XChaCha20Poly1305::new_from_slice(&key).ok());
        cipher
            .map(Self)
            .ok_or_else(|| Error::new(Code::State, format!("{} does not hold 64 hexadecimal digits", file.display())))
    }

    pub fn close(&self, value: &impl Serialize) -> Vec<u8> {
        let nonce = random::<24>();
        let sealed = self.0.encrypt(&nonce.into(), karez_core::to_json(value).as_bytes()).expect("it fits in memory");
        [&nonce[..], &sealed].concat()
    }

    pub fn read<T: DeserializeOwned>(&self, sealed: &[u8]) -> Reply<T> {
        let open = |(nonce, rest): (&[u8; 24], &[u8])| self.0.decrypt(&XNonce::from(*nonce), rest).ok();
        let value = sealed.split_first_chunk().and_then(open).and_then(|json| serde_json::from_slice(&json).ok());
        value.ok_or_else(|| {
            Problem::new("internal", "the store was encrypted with another key").hint("restore its key file")
        })
    }
}
