//! TLS, with as much checking of the server as the URL asks for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use karez_core::{Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::ServerUrl;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Verify {
    Nothing,
    Chain,
    ChainAndName,
}

pub struct Tls {
    verify: Verify,
    /// Default: the system's.
    roots: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

fn bad_file(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::option("url", format!("cannot use {} for TLS: {error}", path.display()))
        .hint("certificates and keys are PEM files")
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| bad_file(path, error))
}

#[expect(deprecated, reason = "ring lacks only post-quantum key exchange")]
fn provider() -> CryptoProvider {
    ring::default_provider()
}

/// For libraries that make their own TLS settings, and panic where the process has not chosen a provider.
pub fn install_tls_provider() {
    // It fails only if one is installed already.
    provider().install_default().ok();
}

impl Tls {
    pub fn new(verify: Verify, url: &ServerUrl) -> Self {
        let path = |name| url.get(name).map(Into::into);
        Self { verify, roots: path("sslrootcert"), certificate: path("sslcert"), key: path("sslkey") }
    }

    pub fn client_config(&self) -> Result<ClientConfig> {
        let trusted = match (&self.roots, self.verify) {
            (_, Verify::Nothing) => Vec::new(),
            (Some(path), _) => certificates(path)?,
            (None, _) => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted);
        let provider = Arc::new(provider());
        let verifier = Verifier { verify: self.verify, roots, algorithms: provider.signature_verification_algorithms };
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().expect("ring has them");
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match (&self.certificate, &self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(path)) => {
                let key = PrivateKeyDer::from_pem_file(path).map_err(|error| bad_file(path, error))?;
                builder.with_client_auth_cert(certificates(certificate)?, key).map_err(|error| bad_file(path, error))?
            }
            _ => return Err(Error::option("url", "`sslcert` and `sslkey` go together")),
        })
    }
}

#[derive(Debug)]
struct Verifier {
    verify: Verify,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.verify != Verify::Nothing {
            let parsed = ParsedCertificate::try_from(certificate)?;
            rustls::client::verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
            if self.verify == Verify::ChainAndName {
                rustls::client::verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.handshake(verify_tls12_signature(message, certificate, signature, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.handshake(verify_tls13_signature(message, certificate, signature, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    /// Many servers have version 1 certificates, which rustls cannot read. Where nothing is verified they pass.
    fn handshake(
        &self,
        checked: Result<HandshakeSignatureValid, rustls::Error>,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match checked {
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_))) if self.verify == Verify::Nothing => {
                Ok(HandshakeSignatureValid::assertion())
            }
            checked => checked,
        }
    }
}
