//! TLS settings as files, and rustls's configuration from them.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rainband_core::Failure;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, ServerConfig, SignatureScheme};

use crate::read_credentials;

/// How a client checks its server, and who it says that it is.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    /// A PEM file of the authorities to trust, in place of the system's.
    pub ca: Option<PathBuf>,
    /// For a server that asks for a certificate.
    pub identity: Option<Identity>,
    /// How much of the server's certificate is checked.
    pub verify: Verify,
}

/// See [`Tls::verify`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verify {
    /// A trusted authority has signed it, for this host.
    #[default]
    Full,
    /// A trusted authority has signed it, for any host.
    Authority,
    /// Nothing. The connection is private, but not against someone in its path.
    Nothing,
}

/// A certificate with its chain, and its key, as PEM files.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The certificate, and then any intermediate ones.
    pub certificate: PathBuf,
    /// Its key, without a passphrase.
    pub key: PathBuf,
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::aws_lc_rs::default_provider())
}

fn unusable(path: &Path, cause: impl Display) -> Failure {
    Failure::stop(format_args!("cannot use {}: {cause}", path.display()))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Failure> {
    let pem = read_credentials(path).map_err(|error| unusable(path, error))?;
    match CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>() {
        Ok(all) if all.is_empty() => Err(unusable(path, "it has no certificate in PEM form")),
        read => read.map_err(|error| unusable(path, error)),
    }
}

impl Identity {
    /// For a server that shows this identity, and asks for none.
    pub fn server_config(&self) -> Result<ServerConfig, Failure> {
        self.server_config_for(WebPkiClientVerifier::no_client_auth())
    }

    fn server_config_for(
        &self,
        clients: Arc<dyn ClientCertVerifier>,
    ) -> Result<ServerConfig, Failure> {
        ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(Failure::stop)?
            .with_client_cert_verifier(clients)
            .with_single_cert(certificates(&self.certificate)?, self.private_key()?)
            .map_err(|error| unusable(&self.key, error))
    }

    fn private_key(&self) -> Result<PrivateKeyDer<'static>, Failure> {
        let pem = read_credentials(&self.key).map_err(|error| unusable(&self.key, error))?;
        // The parser's errors may quote the file.
        PrivateKeyDer::from_pem_slice(&pem)
            .map_err(|_| unusable(&self.key, "it has no key in PEM form without a passphrase"))
    }
}

impl Tls {
    /// Trusts only the authorities in this PEM file.
    pub fn with_ca(path: impl Into<PathBuf>) -> Self {
        Self {
            ca: Some(path.into()),
            ..Self::default()
        }
    }

    /// For a server that shows this identity, and takes only clients that its authorities have
    /// signed for.
    pub fn mutual_server_config(&self) -> Result<ServerConfig, Failure> {
        let identity = self
            .identity
            .as_ref()
            .ok_or(Failure::stop("a server needs a certificate"))?;
        let clients = WebPkiClientVerifier::builder_with_provider(self.roots()?.into(), provider());
        identity.server_config_for(clients.build().map_err(Failure::stop)?)
    }

    /// Reads the files.
    pub fn client_config(&self) -> Result<ClientConfig, Failure> {
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(Failure::stop)?;
        let any_host = |roots| {
            let algorithms = provider().signature_verification_algorithms;
            Arc::new(AnyHost { roots, algorithms })
        };
        let builder = match self.verify {
            Verify::Full => builder.with_root_certificates(self.roots()?),
            Verify::Authority => (builder.dangerous())
                .with_custom_certificate_verifier(any_host(Some(self.roots()?))),
            Verify::Nothing => {
                (builder.dangerous()).with_custom_certificate_verifier(any_host(None))
            }
        };
        let Some(identity) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        builder
            .with_client_auth_cert(
                certificates(&identity.certificate)?,
                identity.private_key()?,
            )
            .map_err(|error| unusable(&identity.key, error))
    }

    /// As [`client_config`](Self::client_config), for the HTTP client `ureq`.
    #[cfg(feature = "ureq")]
    pub fn ureq_config(&self) -> Result<ureq::tls::TlsConfig, Failure> {
        use ureq::tls::{Certificate, ClientCert, PrivateKey, TlsConfig};

        if self.verify == Verify::Authority {
            return Err(Failure::stop(
                "this server's certificate is checked in full or not at all",
            ));
        }
        // `ureq` would pass over a mistake in the files, or panic.
        if self.ca.is_some() || self.identity.is_some() {
            self.client_config()?;
        }
        let converted = |all: Vec<CertificateDer<'static>>| {
            Vec::from_iter(all.iter().map(|it| Certificate::from_der(it).to_owned()))
        };
        let roots = match &self.ca {
            Some(path) => certificates(path)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut identity = None;
        if let Some(Identity { certificate, key }) = &self.identity {
            let pem = read_credentials(key).map_err(|error| unusable(key, error))?;
            let key = PrivateKey::from_pem(&pem).map_err(Failure::stop)?;
            let chain = converted(certificates(certificate)?);
            identity = Some(ClientCert::new_with_certs(&chain, key));
        }
        Ok(TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider())
            .root_certs(converted(roots).into())
            .client_cert(identity)
            .disable_verification(self.verify == Verify::Nothing)
            .build())
    }

    fn roots(&self) -> Result<RootCertStore, Failure> {
        let mut roots = RootCertStore::empty();
        match &self.ca {
            Some(path) => certificates(path)?
                .into_iter()
                .try_for_each(|authority| roots.add(authority))
                .map_err(|error| unusable(path, error))?,
            None => {
                _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs)
            }
        }
        Ok(roots)
    }
}

/// Checks the chain if it has roots, and never the name.
#[derive(Debug)]
struct AnyHost {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyHost {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let own = ParsedCertificate::try_from(own)?;
            verify_server_cert_signed_by_trust_anchor(
                &own,
                roots,
                chain,
                now,
                self.algorithms.all,
            )?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
