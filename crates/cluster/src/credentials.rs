//! The secrets of one cluster, as a directory.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rainband_kit::{Identity, Secret, Tls, Verify};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde::{Deserialize, Serialize};

use crate::Error;

const AUTHORITY: &str = "ca.pem";
const CERTIFICATE: &str = "node.pem";
const KEY: &str = "node.key";
const TOKEN: &str = "token";
const ZOOKEEPER: &str = "zookeeper";

/// A directory with a cluster's secrets. A node needs all of its files, and a client only `ca.pem`
/// and `token`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Credentials(PathBuf);

impl Credentials {
    /// Makes new ones. `hosts` are the names by which browsers will reach nodes.
    ///
    /// The authority's key signs one certificate, and is not kept.
    pub fn create(directory: &Path, hosts: &[String]) -> Result<Self, Error> {
        let files = [
            (AUTHORITY, 0o644),
            (CERTIFICATE, 0o644),
            (KEY, 0o600),
            (TOKEN, 0o600),
            (ZOOKEEPER, 0o600),
        ];
        if let Some((name, _)) = files.iter().find(|(name, _)| directory.join(name).exists()) {
            return Err(Error::Conflict(format!(
                "{} already has `{name}`; choose another directory",
                directory.display()
            )));
        }
        let [authority, certificate, key] = certify(hosts).map_err(Error::invalid)?;
        let failed = Error::at(directory.display());
        fs::create_dir_all(directory).map_err(&failed)?;
        for ((name, mode), text) in
            files
                .into_iter()
                .zip([authority, certificate, key, secret(), secret()])
        {
            let file = File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(directory.join(name));
            file.and_then(|mut file| file.write_all(text.as_bytes()))
                .map_err(&failed)?;
        }
        Ok(Self::at(directory))
    }

    /// Those in this directory. Nothing is read yet.
    pub fn at(directory: &Path) -> Self {
        Self(std::path::absolute(directory).unwrap_or(directory.into()))
    }

    /// What commands and consoles ask for.
    pub fn token(&self) -> Secret {
        Secret::file(self.0.join(TOKEN))
    }

    /// What nodes and workers show.
    pub fn identity(&self) -> Identity {
        Identity {
            certificate: self.0.join(CERTIFICATE),
            key: self.0.join(KEY),
        }
    }

    /// Trusts the cluster's nodes, under any name: its authority has signed for nobody else.
    pub fn trust(&self) -> Tls {
        Tls {
            verify: Verify::Authority,
            ..Tls::with_ca(self.0.join(AUTHORITY))
        }
    }

    /// For ZooKeeper's `digest` scheme.
    pub(crate) fn zookeeper_login(&self) -> Result<String, Error> {
        let password = Secret::file(self.0.join(ZOOKEEPER)).reveal();
        Ok(format!("rainband:{}", password.map_err(Error::invalid)?))
    }
}

/// The authority's certificate, the nodes', and their key.
fn certify(hosts: &[String]) -> Result<[String; 3], rcgen::Error> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority
        .distinguished_name
        .push(DnType::CommonName, "Rainband cluster");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let mut node =
        CertificateParams::new([&["localhost".into(), "127.0.0.1".into()], hosts].concat())?;
    node.distinguished_name
        .push(DnType::CommonName, "Rainband node");
    let key = KeyPair::generate()?;
    Ok([
        authority.pem(),
        node.signed_by(&key, &authority)?.pem(),
        key.serialize_pem(),
    ])
}

fn secret() -> String {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has randomness");
    hex::encode(bytes) + "\n"
}
